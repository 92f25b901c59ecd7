#!/usr/bin/env bash
# One run over every task of the job, each with a GPU of its own. The arguments are `furnmove train`'s:
#
#   sbatch --nodes=2 --ntasks-per-node=4 scripts/slurm/train.sbatch --config builtin:gpu --out runs/large
#
# furnmove must be built with `--features mpi`, and --out must be a folder that all nodes share.
#SBATCH --job-name=furnmove-train
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

# scancel and pre-emption signal this script too, and SLURM requeues a pre-empted job by itself.
# The warning before the time limit reaches only the ranks.
signalled=false
trap 'signalled=true' TERM

srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=1 furnmove train "$@"
status=$?

# 130: the run has saved, and has steps left.
if [ "$status" = 130 ] && ! $signalled; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
