# shellcheck shell=bash
# From sbatch until it runs, for a short job behind 5,000 bigger ones that cannot start.
# cluster: --nodes 16 --set MaxJobCount=1000001
# cluster: --set SchedulerParameters=bf_interval=1,bf_max_job_test=1000000,bf_continue,bf_max_time=600
jobs=$((5000 * SCALE))
slip_through() {
  sbatch -Q -J short -n1 -t1 -o /dev/null --wrap 'echo >begun' 3<&-
  read -r -t 600 -u 3
}
measure() {
  script job 'exec sleep 7200'
  sbatch -Q -N15 --exclusive -t120 -o /dev/null job
  await R squeue -h -o %t
  seq "$jobs" | awk '{ print "-N" 2 + $1 * 7 % 15, "-t" 10 + $1 * 37 % 230, "job" }' |
    xargs -L1 -P4 sbatch -Q -J big --exclusive
  mkfifo begun
  exec 3<>begun
  # Uneven pauses keep the samples out of step with a scheduler's timer.
  for pause in 0.1 0.3 0.5 0.7 0.9; do
    sleep "$pause"
    timed slip_through
    await '' squeue -h -n short -o %i
  done
  require "big jobs still waiting" "$jobs" "$(squeue -h -n big -t pending | wc -l)"
}
