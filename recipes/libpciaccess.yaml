name: libpciaccess
description: PCI bus access, as a static library for hwloc
license: MIT

source:
  urls:
    - https://www.x.org/releases/individual/lib/libpciaccess-${version}.tar.gz
  versions:
    0.17:
      sha256: bf6985a77d2ecb00e2c79da3edfb26b909178ffca3f2e9d14ed0620259ab733b
      debian: bookworm/main/libpciaccess
      tested: true
    0.16:
      sha256: 84413553994aef0070cf420050aa5c0a51b1956b404920e21b81e96db6a61a27
      build:
        env:
          CFLAGS: -std=gnu11 # GCC 15 defaults to C23, which this release predates

build:
  system: autotools
  languages: [c]
  dash: true
  configure:
    - --enable-static
    - --disable-shared
    - --with-pic
    - --without-zlib
    - --with-pciids-path=/usr/share/hwdata # the default would put the prefix in every plugin
    - --disable-dependency-tracking
    - --disable-selective-werror
  only:
    dirs: [src, include]
    targets: [install-pkgconfigDATA]

checks:
  - files: [include/pciaccess.h, lib/pkgconfig/pciaccess.pc]
  - symbols:
      in: lib/libpciaccess.a
      defined: [pci_system_init, pci_slot_match_iterator_create]
