#!/bin/bash
# NOT RUN: written from pyxis's documented flags. The tests cover the same two-path use of a cache under bubblewrap.
# Builds inside the job's image, so that the plugin is keyed on that image's compiler, libfabric and CUDA.
# usage: IMAGE=/shared/train.sqsh PLUGSMITH_CACHE=/shared/plugsmith sbatch pyxis.sbatch COMMAND...
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
set -euo pipefail

mkdir -p "$PLUGSMITH_CACHE"
srun --container-image="$IMAGE" \
  --container-mounts="$PLUGSMITH_CACHE:/cache,$(command -v plugsmith):/usr/local/bin/plugsmith:ro" \
  /usr/local/bin/plugsmith run --cache /cache -- "$@"
