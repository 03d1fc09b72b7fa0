# shellcheck shell=bash
# A plain `squeue` of 20,000 waiting jobs.
# cluster: --nodes 4 --set MaxJobCount=1000001 --set SchedulerParameters=defer
jobs=$((20000 * SCALE))
list() {
  timed squeue >listing
  require "waiting jobs listed" "$jobs" "$(grep -c ' PD ' listing)"
}
measure() {
  script job 'exec sleep 3600'
  sbatch -Q -N4 --exclusive -o /dev/null job
  await R squeue -h -o %t
  spread "$jobs" sbatch -Q -J 'job{}' job
  repeat 11 list
}
