#!/usr/bin/env bash
# One shard of `furnmove eval` for each task of the array. After the folder, the arguments are `furnmove eval`'s:
#
#   job=$(sbatch --parsable scripts/slurm/eval.sbatch shards --checkpoint runs/large --episodes 100000)
#   sbatch --dependency="afterok:$job" --wrap 'furnmove eval --merge shards/*.json --json > result.json'
#
# To run only some shards again (--array=2,5), set SHARDS to their whole number.
#SBATCH --job-name=furnmove-eval
#SBATCH --array=0-7
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --requeue
set -euo pipefail

folder=${1:?usage: sbatch eval.sbatch FOLDER [options of furnmove eval]}
shift
shard=${SLURM_ARRAY_TASK_ID:?this script runs as a SLURM array}
mkdir -p "$folder"
# A pre-empted task starts again, and leaves no half of a result.
furnmove eval --shard "$shard/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" --json "$@" >"$folder/$shard.partial"
mv "$folder/$shard.partial" "$folder/$shard.json"
