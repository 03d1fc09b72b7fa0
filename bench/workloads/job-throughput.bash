# shellcheck shell=bash
# An array of 1,000 trivial jobs, from sbatch until the queue is empty.
# cluster: --nodes 8 --cpus 16 --set MaxArraySize=1000001 --set MaxJobCount=1000001
# cluster: --set SchedulerParameters=batch_sched_delay=0,sched_min_interval=50000,default_queue_depth=1000,bf_interval=1
jobs=$((1000 * SCALE))
run_array() {
  sbatch -Q --array="1-$jobs" -o out/%a job 3<&-
  # Unlike polling squeue, reading a byte for each job costs the controller nothing.
  head -c "$jobs" <&3 >/dev/null
  drain
}
measure() {
  mkdir out
  mkfifo ends
  exec 3<>ends
  script job 'printf "%s\n" "$SLURM_ARRAY_TASK_ID"' 'echo >ends'
  timed run_array
  sort -n out/* | cmp - <(seq "$jobs")
}
bare() {
  script job 'echo "$1" >"$1"'
  timed spread "$jobs" ./job {}
}
