#!/usr/bin/env bash
# One shard of a run: sbatch --array=0-7 shard.sbatch STUDY DIR 8
# The memory is enough for an embedded model of 360M. With models on servers, 1G will do.
#SBATCH --job-name=caseload
#SBATCH --output=caseload-%A_%a.log
#SBATCH --open-mode=append
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@120
#SBATCH --requeue
set -euo pipefail

usage="usage: sbatch --array=0-N shard.sbatch STUDY DIR SHARDS, where N is SHARDS - 1"
# The count is an argument, and not the array's size, so that one shard can be submitted again alone.
shard=${SLURM_ARRAY_TASK_ID:?$usage}/${3:?$usage}

# Slurm's warning goes to this process alone, so caseload has to take its place.
exec "${CASELOAD:-caseload}" run "$1" --out "$2" --shard "$shard"
