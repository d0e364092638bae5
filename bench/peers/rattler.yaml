recipe:
  name: chain
  version: "1"
outputs:
  - package:
      name: bench-libpciaccess
      version: "0.17"
    source:
      - url: file://@PCI@
        sha256: @PCI_SHA256@
    build:
      script: set -e; . @STEPS@; build_libpciaccess "$PREFIX"
  - package:
      name: bench-hwloc
      version: "2.12.0"
    source:
      - url: file://@HWLOC@
        sha256: @HWLOC_SHA256@
    requirements:
      host: [bench-libpciaccess]
    build:
      number: @REVISION@ # --skip-existing does not see an edit without it
      script: set -e; . @STEPS@; @PATCH@; build_hwloc "$PREFIX" "$PREFIX"; @FINISH@
