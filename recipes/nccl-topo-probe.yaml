name: nccl-topo-probe
description: NVIDIA's example net plugin, patched to log what a bundled hwloc sees. It carries no traffic
license: BSD-3-Clause

source:
  urls:
    - https://github.com/NVIDIA/nccl/archive/v${version}.tar.gz
  versions:
    2.22.3-1:
      sha256: 45151629a9494460e73375281e8b0fe379141528879301899ece9b776faca024
      debian: trixie/contrib/nvidia-nccl
      tested: true

needs: [hwloc=bundled]

patches: [log-topology.patch]

build:
  system: make
  languages: [c]
  dir: ext-net/example
  make:
    - HWLOC=${hwloc}

# Stored with the plugin, for verify to run on the node.
finish:
  - compile:
      into: libexec/plugsmith/hwloc-tree
      program:
        source: hwloc-tree.c
        link: ["-I${hwloc}/include", "-L${hwloc.libdir}", -lhwloc, -lm, -pthread]

checks:
  - symbols: {in: lib/libnccl-net.so, exported: [ncclNetPlugin_v*]}
    because: The plugin exports no net ABI, so NCCL would ignore it.
  - symbols: {in: lib/libnccl-net.so, hidden: [hwloc_*, pci_*]}
    because: The bundled hwloc must be wholly inside the plugin, or it mixes with the hwloc that MPI loads.
  - libraries: {of: lib/libnccl-net.so, allowed: [libc.so.*]}
  - load: lib/libnccl-net.so

# No NCCL_NET: the plugin offers no device, and NCCL must go on to another network.
env:
  NCCL_NET_PLUGIN: ${prefix}/lib/libnccl-net.so
  NCCL_TUNER_PLUGIN: ${prefix}/lib/libnccl-net.so
