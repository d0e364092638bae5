# shellcheck shell=bash
# The real tarballs, from the machine's Debian mirror, so that no test needs a network.
if [[ ! -e .tools/sources/.complete ]]; then
  go run ./cmd/plugsmith fetch nccl-topo-probe --into .tools/sources --mirror apt >/dev/null
  touch .tools/sources/.complete
fi
