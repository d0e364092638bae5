# shellcheck shell=bash
if [[ ! -x .tools/peers/bin/rattler-build ]]; then
  command -v micromamba >/dev/null || { echo "Conan and rattler-build come from conda-forge: install micromamba" >&2; exit 1; }
  micromamba create -q -y -p "$PWD/.tools/peers" -c conda-forge conan rattler-build
fi
