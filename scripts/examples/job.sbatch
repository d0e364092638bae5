#!/bin/bash
# Builds the plugin if the shared cache lacks it, then runs a command with it on every node.
# usage: PLUGSMITH_CACHE=/shared/plugsmith [RECIPE=NAME] sbatch job.sbatch COMMAND...
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
set -euo pipefail
recipe=${RECIPE:-aws-ofi-nccl}

# Every node asks. Each package is built by one of them while the others wait, and all print the same prefix.
srun plugsmith build "$recipe"

# run sets the environment on each node, so it is right even where a node has had to use a cache of its own.
srun plugsmith run "$recipe" -- "$@"
