# shellcheck shell=sh disable=SC1091
. "@STEPS@"
printf '%s  %s\n' @PCI_SHA256@ "@PCI@" @HWLOC_SHA256@ "@HWLOC@" | sha256sum -c
prefix=$PWD/prefix
mkdir libpciaccess hwloc
tar -xf "@PCI@" -C libpciaccess --strip-components=1
(cd libpciaccess && build_libpciaccess "$prefix")
tar -xf "@HWLOC@" -C hwloc --strip-components=1
(cd hwloc && build_hwloc "$prefix" "$prefix")
