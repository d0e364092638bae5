name: libfabric
description: The OpenFabrics interfaces
license: BSD-2-Clause OR GPL-2.0-only

host:
  # fi_info finds the Cray module that is loaded, before the newest one.
  search: [/opt/amazon/efa, fi_info, /opt/cray/libfabric/*, /usr/local, /usr]
  files: [include/rdma/fabric.h, include/rdma/*.h]
  libraries: [libfabric.so]
  version:
    header: include/rdma/fabric.h
    macros: [FI_MAJOR_VERSION, FI_MINOR_VERSION]
    minimum: 1.11
  install: run the EFA installer, load Cray's libfabric module, or install libfabric-dev (Debian) or libfabric-devel (Red Hat)
  checks:
    - symbols:
        in: ${libdir}/libfabric.so
        exported: [fi_getinfo]
  provides:
    # Any one of these will do. libfabric itself is not asked: it drops the provider where there is no EFA device,
    # as on the machines that build images.
    efa:
      - files: include/rdma/fi_ext_efa.h
      - files: ${libdir}/libfabric/libefa-fi.so
      - libraries:
          of: ${libdir}/libfabric.so
          required: [libefa.so*]

driver-libraries: [libcuda.so*, libnvidia-ml.so*]
