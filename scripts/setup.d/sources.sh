# shellcheck shell=bash
# The real tarballs, from the machine's Debian mirror, so that no test needs a network.
if [[ ! -e .tools/sources/.complete ]]; then
  mkdir -p .tools/sources
  go run ./cmd/plugsmith build nccl-topo-probe --mirror .tools/sources --mirror apt --cache .tools/seed >/dev/null
  cp -f .tools/seed/store-v1/sources/* .tools/sources/
  rm -rf .tools/seed
  touch .tools/sources/.complete
fi
