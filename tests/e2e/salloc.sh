#!/usr/bin/env bash
# salloc holds nodes for as long as its command runs, and srun within it takes its cue from the job.
# shellcheck disable=SC2016 # The jobs expand these.
# cluster: --nodes 3
source "$(dirname "$0")/lib.bash"

expect_exit "the command's exit code" 9 'Granted job allocation [0-9]+.*Relinquishing' salloc sh -c 'exit 9'
expect_exit "a missing command" 1 'Unable to find command "./missing"' salloc ./missing
expect_eq "the default is the user's shell" ran "$(SHELL=/bin/sh salloc -Q <<<'echo ran')"
expect_eq "the command keeps the caller's files" kept "$(salloc -Q cat <(echo kept))"
expect_eq "--chdir" / "$(salloc -Q -D / pwd)"
eventually "each job is given back" "" squeue -h

in_job() { salloc -Q -N2 -n4 "$@"; }
expect_eq "a step has the job's tasks" 4 "$(in_job srun echo | wc -l)"
expect_eq "unless the user changed their variable" 3 "$(in_job env SLURM_NTASKS=3 srun echo | wc -l)"
expect_eq "a smaller step needs no -N and draws no warning" one "$(in_job srun -n1 echo one 2>&1)"
expect_eq "a step in a step has that step's size" one "$(in_job srun -n1 srun --overlap echo one 2>&1)"
expect_exit "a job's option on a step" 0 '--hold has no effect' in_job srun -p main --hold true
expect_eq "a heterogeneous step in a plain job" "n1 n2" \
  "$(salloc -Q -w 'n[1-2]' srun -N1 -n1 printenv SLURMD_NODENAME : -N1 -n1 printenv SLURMD_NODENAME | sort | xargs)"
printf 'n2*2\r\n# a comment\r\nn1\r\n' >hosts
expect_eq "SLURM_HOSTFILE" "0: n2 1: n2 2: n1" "$(SLURM_HOSTFILE=hosts srun -Q -l printenv SLURMD_NODENAME | sort | xargs)"
mkdir bin && install /bin/echo bin/mine
expect_eq "--export=NONE does not hide the program" found "$(PATH=$PWD/bin:$PATH srun -Q --export=NONE mine found)"
expect_match "a PATH that hides it is explained" 'not in the PATH that --export' \
  "$(PATH=$PWD/bin:$PATH srun -Q --export=PATH=/bin mine 2>&1)"

expect_exit "--kill-command" 1 'has been revoked' salloc -K sh -c 'scancel $SLURM_JOB_ID; exec sleep 300'
salloc -Q sh -c 'touch up; exec sleep 300' &
eventually "the command runs" up ls up
kill -TERM $!
eventually "SIGTERM ends the command and the job" "" squeue -h

job=$(salloc --no-shell -N3 --exclusive 2>&1 | sed -n 's/.*Granted job allocation //p')
expect_eq "--no-shell leaves the job" RUNNING "$(job_state "$job")"
expect_exit "--immediate" 7 'Requested nodes are busy' env SLURM_EXIT_IMMEDIATE=7 salloc -I true
salloc true 2>said &
eventually "a second job waits" 1 grep -c 'queued and waiting' said
kill -TERM $!
wait $!
expect_eq "a signal withdraws it" "1 $job" "$? $(squeue -h -o %i)"
salloc touch granted 2>said &
eventually "a third waits" 1 sh -c 'squeue -h -t PD | wc -l'
scancel "$job"
check "and runs once the nodes are free" wait $!
check "its command ran" test -e granted
