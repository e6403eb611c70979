#!/usr/bin/env bash
# Trains for as many of Slurm's time slots as it takes. Submit it from the checkout, with the arguments of `train`:
#
#   sbatch --nodes 4 --time 12:00:00 examples/slurm/train.sbatch solver.prototxt --out runs/long
#
# Convoy learns from Slurm when the slot ends, saves shortly before, and exits with 75. The job then queues itself again.
#SBATCH --job-name convoy
#SBATCH --requeue
#SBATCH --open-mode append
set -u

# By these, a slot finds the folder of the one before, and takes it even from a node that has been cut off.
export CONVOY_JOB=slurm-$SLURM_JOB_ID CONVOY_ATTEMPT=${SLURM_RESTART_COUNT:-0}

# Where srun kills the other ranks as soon as one exits with 75, their status would hide that.
srun --mpi=pmi2 --kill-on-bad-exit=0 "${CONVOY_PROGRAM:-./convoy}" train "$@"
status=$?
if ((status == 75)); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
