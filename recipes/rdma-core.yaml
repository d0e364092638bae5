name: rdma-core
description: libibverbs, librdmacm and the drivers' user-space halves, EFA and mlx5 among them
license: BSD-2-Clause OR GPL-2.0-only

# Bundled unless a copy is named, since the providers' features follow the release: --with rdma-core=/usr.
host:
  search: [$RDMA_CORE_HOME]
  files: [include/infiniband/verbs.h, include/infiniband/*.h, include/rdma/rdma_cma.h]
  libraries: [libibverbs.so, librdmacm.so]
  install: install libibverbs-dev and librdmacm-dev (Debian) or rdma-core-devel (Red Hat) and set RDMA_CORE_HOME=/usr

source:
  urls:
    - https://github.com/linux-rdma/rdma-core/releases/download/v${version}/rdma-core-${version}.tar.gz
  versions:
    56.1:
      sha256: 63ce7f2baa7242c2dbc76375dac957c420187dd27f8c5e148efc07971ee522a8
      debian: trixie/main/rdma-core
      tested: true
    57.0:
      sha256: 5f94c463c931e4a9273f366ca7cb446b54d8bd4732288ade04679886be06862d

tools: [python3, pkg-config]

build:
  system: cmake
  languages: [c]
  configure:
    - -DNO_MAN_PAGES=1
    - -DNO_PYVERBS=1
    - -DENABLE_VALGRIND=0
    - -DENABLE_RESOLVE_NEIGH=0 # would need the host's libnl
    - -DCMAKE_DISABLE_FIND_PACKAGE_UDev=ON
    - -DCMAKE_DISABLE_FIND_PACKAGE_Systemd=ON
    # Where the host's daemons have their sockets and files.
    - -DCMAKE_INSTALL_RUNDIR=/run
    - -DCMAKE_INSTALL_LOCALSTATEDIR=/var

finish:
  # Services and boot-time rules are the host's business.
  - remove: [sbin, libexec, share, lib/systemd, lib/udev, etc/init.d, etc/modprobe.d, etc/udev]

checks:
  - files: [include/infiniband/efadv.h, include/infiniband/mlx5dv.h, include/rdma/rdma_cma.h]
  - files: [etc/libibverbs.d/efa.driver, etc/libibverbs.d/mlx5.driver, lib/libibverbs/libefa-*.so, lib/libibverbs/libmlx5-*.so]
    because: Without its driver file and its module, libibverbs lists no device of that kind.
  - load: [lib/*.so, lib/libibverbs/*.so]
  - libraries: {of: lib/libibverbs.so, allowed: [libc.so.*]}
