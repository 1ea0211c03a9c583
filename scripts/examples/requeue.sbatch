#!/usr/bin/env bash
# sbatch requeue.sbatch CONFIG [KEY=VALUE ...] trains for as many time slots as it takes.
# Two minutes before a slot ends, Slurm signals this script; nntrain saves, and the job requeues.
#SBATCH --gpus=1
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

trap 'kill -USR1 "$!"' USR1
"${NNTRAIN:-./nntrain}" "$@" --out "runs/job-$SLURM_JOB_ID" --resume &

# A trapped signal ends a wait early, and it then takes a second to learn how nntrain ended.
wait "$!" || wait "$!"
status=$?

if ((status == 128 + $(kill -l USR1))); then
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
