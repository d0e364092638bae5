# shellcheck shell=bash
# Two real NCCL releases for the tests of verify and doctor: one from before GIN, one with it.
for version in 2.22.3 2.30.7; do
  if [[ -e .tools/nccl-$version/lib/libstdc++.so.6 ]]; then
    continue
  elif command -v micromamba >/dev/null; then
    micromamba create -q -y --no-deps -p "$PWD/.tools/nccl-$version" -c conda-forge "nccl=$version.1" libstdcxx libgcc >/dev/null
  else
    echo "no micromamba here, so the tests on NCCL $version will be skipped" >&2
  fi
done
