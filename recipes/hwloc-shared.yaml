name: hwloc-shared
description: The same hwloc as a shared library, so that Open MPI, PRRTE and PMIx have one copy between them
extends: hwloc

drop: [--disable-shared]

build:
  configure: --enable-shared
  env:
    LDFLAGS: -Wl,--exclude-libs,libpciaccess.a

checks:
  - libraries: {of: lib/libhwloc.so, allowed: [libc.so.*]}
  - symbols: {in: lib/libhwloc.so, hidden: [pci_*]}
  - load: lib/libhwloc.so
