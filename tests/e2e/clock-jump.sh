#!/usr/bin/env bash
# Setting the daemons' clock neither ends a running job nor changes how long it has run.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"
faketime=$(compgen -G '/usr/lib/*/faketime/libfaketimeMT.so.1') || skip "libfaketime is not installed"
[[ ! ${SANITIZED-} ]] || skip "libfaketime does not work under a sanitizer"
dir=$PWD/cluster

set_clock() { echo "$1" >offset.new && mv offset.new offset; }
set_clock +0
at_exit hpcsched down --dir "$dir"
eval "$(LD_PRELOAD=$faketime FAKETIME_TIMESTAMP_FILE=$PWD/offset FAKETIME_NO_CACHE=1 \
  FAKETIME_DONT_FAKE_MONOTONIC=1 hpcsched up --dir "$dir" --nodes 1 --cpus 4)"

job=$(sbatch --parsable -t 10 -o /dev/null --wrap 'sleep 600')
tomorrow=$(sbatch --parsable --begin=now+1day -o /dev/null --wrap true)
eventually "a job runs" RUNNING job_state "$job"

for offset in +2d -3d; do
  set_clock $offset
  check "$offset: a new job runs" srun -Q true
  expect_eq "$offset: the old one goes on" RUNNING "$(job_state "$job")"
  eventually "$offset: a date to begin at follows the clock" COMPLETED job_state "$tomorrow"
done
expect_eq "the log names both jumps" 2 "$(grep -c 'the clock was set' "$dir/log/controller.log")"
expect_match "its time counts from the real start" '^[0-9]{1,2}$' "$(sacct -nXP -j "$job" -o ElapsedRaw)"
