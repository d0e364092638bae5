name: cuda
description: The CUDA toolkit's headers and static runtime

host:
  search: [$CUDA_HOME, nvcc, /usr/local/cuda]
  # aws-ofi-nccl looks for the runtime in lib64 and nowhere else.
  files: [include/cuda*.h, lib64/libcudart_static.a]
  version:
    header: include/cuda.h
    macros: [CUDA_VERSION]
    divisors: [1000, 10]
  install: install the CUDA toolkit (NVIDIA's cuda-cudart-dev and cuda-nvcc packages), or set CUDA_HOME
  provides:
    # What libfabric, UCX and Open MPI compile against; the plugin needs less.
    driver-stubs:
      - files: [include/nvml.h, lib64/libcudart.so, lib64/stubs/libcuda.so, lib64/stubs/libnvidia-ml.so]

driver-libraries: [libcuda.so*, libnvidia-ml.so*]
