#!/bin/sh
# Two real NCCL releases for the tests of verify and doctor: one from before GIN, one with it.
set -eu
for version in 2.22.3 2.30.7; do
  [ -e ".tools/nccl-$version/lib/libstdc++.so.6" ] ||
    micromamba create --quiet --yes --no-deps --prefix "$PWD/.tools/nccl-$version" \
      --channel conda-forge "nccl=$version.1" libstdcxx libgcc
done
