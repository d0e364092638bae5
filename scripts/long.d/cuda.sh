# shellcheck shell=bash
# CUDA's real headers, runtime and driver stubs, laid out as in the toolkit. No compiler and no driver.
if [[ ! -e .tools/cuda/lib64/stubs/libcuda.so ]]; then
  target=$(uname -m)-linux platform=linux-64
  [[ $target == x86_64-linux ]] || target=sbsa-linux platform=linux-aarch64
  micromamba create --quiet --yes --no-deps --prefix "$PWD/.tools/cuda-parts" --channel conda-forge cuda-nvml-dev=12.8 \
    cuda-{cudart,cudart-dev,cudart-static,driver-dev,crt-dev,cccl}_"$platform"=12.8
  mkdir -p .tools/cuda
  ln -sfn "../cuda-parts/targets/$target/include" .tools/cuda/include
  ln -sfn "../cuda-parts/targets/$target/lib" .tools/cuda/lib64
fi
