name: zlib
description: Compression, for PMIx

host:
  search: [/usr/local, /usr]
  files: [include/zlib.h]
  libraries: [libz.so]
  install: install zlib1g-dev (Debian) or zlib-devel (Red Hat)
