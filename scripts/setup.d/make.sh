# shellcheck shell=bash
# The oldest and newest GNU make that share the job server; Debian 12 has 4.3.
for version in 4.2.1 4.4.1; do
  if [[ -x .tools/make-$version/bin/make ]]; then
    continue
  elif command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$PWD/.tools/make-$version" -c conda-forge --no-deps "make=$version" >/dev/null
  else
    echo "no micromamba: the test of make $version will be skipped" >&2
  fi
done
