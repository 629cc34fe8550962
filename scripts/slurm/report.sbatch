#!/usr/bin/env bash
# Prints a run's leaderboard and writes its report.html. Exits with 3 if work is left.
#SBATCH --job-name=caseload-report
#SBATCH --output=caseload-report-%j.log
#SBATCH --cpus-per-task=1
#SBATCH --mem=1G
#SBATCH --time=00:10:00
set -euo pipefail

exec "${CASELOAD:-caseload}" report "${1:?usage: sbatch report.sbatch DIR}"
