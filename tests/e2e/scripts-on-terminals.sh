#!/usr/bin/env bash
# A job's script and variables cannot drive the terminal of whoever reads them.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"
need script

printf '#!/bin/sh\n\t# \033[2Kseen\rhidden\n' >job.sh
job=$(WORD=$'\e[2Kseen' sbatch --parsable --hold job.sh)
on_terminal() { script -qec "$1" /dev/null </dev/null; }
expect_match "sacct -B" $'\t# \\?\\[2Kseen\\?hidden' "$(on_terminal "sacct -B -j $job")"
expect_match "sacct --env-vars" 'WORD=\?\[2Kseen' "$(on_terminal "sacct --env-vars -j $job")"
expect_match "scontrol write" '# \?\[2Kseen' "$(on_terminal "scontrol write batch_script $job -")"
check "a pipe gets the bytes" cmp job.sh <(scontrol write batch_script "$job" -)
