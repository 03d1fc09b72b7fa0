#!/usr/bin/env bash
# simulate and whatif set the node-hours that power saving gains against the waits that it costs.
# cluster: --nodes 2 --cpus 1
source "$(dirname "$0")/lib.bash"
need jq

printf '%s\n' at,seconds,cpus 0,3600,1 7200,600,2 >jobs.csv
simulate() {
  hpcsched simulate --trace jobs.csv --columns submit=at,run_time=seconds,cpus=cpus --nodes 2 --policy easy "$@" 2>errors
}
# With SuspendTimeout's 30 s, one node is off for 109.5 minutes and the other for 49.5.
expect_eq "what is saved, and the waits with and without" "265 2 150 0" \
  "$(simulate --suspend 10min --boot 5min --json --summary summary.csv |
    jq '.node_hours_saved * 100, .power_ups, .mean_wait, .always_on.mean_wait | round' | xargs)"
expect_match "the summary has both" 'node_hours_saved.*,power,always_on,' "$(<summary.csv)"
expect_match "so has the table" 'node-hours saved.*power saving under easy: 2\.[67] node-hours saved' \
  "$(simulate --suspend 10min --boot 5min)"
expect_eq "no such figures without it" null "$(simulate --json | jq .node_hours_saved)"
simulate --boot 5min
expect_match "nor a boot" "--boot is for --suspend" "$(<errors)"

sbatch -Q -o /dev/null -t 60 --begin now+2hours -N2 --wrap true
saved() { hpcsched whatif "$@" --json | jq '.[] | .node_hours_saved * 10, .power_ups, .max_wait / 60 | round' | xargs; }
# Both nodes are off from 10.5 minutes until they are woken, 5 minutes ahead.
expect_eq "whatif, without and with" "0 0 120 35 2 120" "$(saved --suspend 10min --boot 5min)"

printf '%s\n' ResumeProgram=/bin/true SuspendProgram=/bin/true SuspendTime=600 SuspendTimeout=1 ResumeTimeout=300 >>"$SLURM_CONF"
check "reconfigure" scontrol reconfigure
check "power down" scontrol update NodeName=n2 State=POWER_DOWN
eventually "a node is off" 'idle~' sinfo -h -n n2 -o %t
expect_eq "whatif begins with it off, and not out of service" "37 2 120 0 0 120" "$(saved --suspend never)"
expect_exit "a boot that would time out" 1 "longer than the ResumeTimeout" hpcsched whatif --boot 6min
