#!/usr/bin/env bash
# `hpcsched whatif` keeps to the limits of accounts, in the queue and in history.
# cluster: --nodes 2 --cpus 1 --accounting --set AccountingStorageEnforce=limits
source "$(dirname "$0")/lib.bash"

sacctmgr -i add account narrow GrpJobs=1 >/dev/null
sacctmgr -i add account free >/dev/null
sacctmgr -i add user "$(id -un)" account=narrow,free >/dev/null
submit() { sbatch -Q -o /dev/null -J "$1" -A "$2" -t 60 --wrap "until [ -e end-$1 ]; do sleep 0.05; done"; }
running() { squeue -h -t R,CG -o %j | sort | xargs; }
submit a narrow
submit b narrow
submit c free
eventually "the limit lets a later job pass" "a c" running

hpcsched whatif --add-nodes 2 --csv jobs.csv >/dev/null
expect_eq "more nodes do not help against a limit" "present b 60 changed b 60" \
  "$(awk -F, 'NR > 1 { print $1, $3, int($12 / 60 + 0.5) }' jobs.csv | xargs)"

touch end-a
eventually "the second job follows" "b c" running
touch end-b end-c
eventually "all end" "" running
hpcsched whatif --history --csv jobs.csv >/dev/null
expect_eq "the replay has the same order" "a c b" "$(awk -F, '$1 == "present" { print $3 }' jobs.csv | xargs)"
