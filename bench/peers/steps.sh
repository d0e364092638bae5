# shellcheck shell=sh
# What every peer runs, in the unpacked source, so that they differ only in the tool around it. All of hwloc is built,
# with autoconf's default flags, as these tools' users write it. The tuned script narrows that with TUNED=1.
static="--enable-static --disable-shared --with-pic${TUNED:+ --disable-dependency-tracking}"

# usage: build_libpciaccess PREFIX
build_libpciaccess() {
  # shellcheck disable=SC2086
  ${CONFIG_SHELL:-} ./configure --prefix="$1" $static
  make -j"$(nproc)"
  make install
}

# usage: build_hwloc PREFIX LIBPCIACCESS_PREFIX
build_hwloc() {
  extras=$(printf ' --disable-%s' cairo cuda gl levelzero libudev libxml2 nvml opencl rsmi)
  # shellcheck disable=SC2086
  PKG_CONFIG_LIBDIR=$2/lib/pkgconfig ${CONFIG_SHELL:-} ./configure --prefix="$1" $static $extras
  if [ -n "${TUNED:-}" ]; then
    make -j"$(nproc)" -C hwloc install
    make -C include install
    make install-hwlocpkgconfigDATA
  else
    make -j"$(nproc)"
    make install
  fi
  mkdir members
  (cd members && ar x "$2/lib/libpciaccess.a" && ar rs "$1/lib/libhwloc.a" ./*.o)
  rm "$1"/lib/libhwloc.la
  nm "$1/lib/libhwloc.a" 2>/dev/null | grep -q hwloc_pci_component
}
