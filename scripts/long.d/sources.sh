# shellcheck shell=bash
# The real tarballs, from the machine's Debian mirror, so that the builds need no network.
mkdir -p .tools/long-sources
for recipe in nccl-topo-probe libfabric openmpi; do
  go run ./cmd/plugsmith fetch "$recipe" --into .tools/long-sources --mirror apt >/dev/null
done
