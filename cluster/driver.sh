#!/usr/bin/env bash
# Run mcframe itself as a SLURM job that continues after its walltime. Its arguments are those of `mcframe run`:
#
#     sbatch driver.sh study.toml                        # on this job's own cores
#     sbatch driver.sh study.toml --cluster slurm.toml   # with more jobs as workers
#
# Shortly before the walltime, SLURM signals this script. mcframe then saves its work and stops, and the job
# goes back into the queue, where it resumes. Submit from the environment in which mcframe is installed.

#SBATCH --job-name=mcframe-driver
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

mcframe run "$@" &
driver=$!
trap 'out_of_time=yes; kill -TERM "$driver"' USR1

wait "$driver"
status=$?
if [[ -n ${out_of_time:-} ]]; then
    wait "$driver"  # the signal cut the first wait short
    status=$?
    if ((status == 143)); then
        scontrol requeue "$SLURM_JOB_ID"
    fi
fi
exit "$status"
