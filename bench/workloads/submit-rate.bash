# shellcheck shell=bash
# 1,000 calls of sbatch in turn, for held jobs.
# cluster: --nodes 4 --set MaxJobCount=1000001
jobs=$((1000 * SCALE))
measure() {
  script job true
  timed repeat "$jobs" sbatch -Q --hold job
  require "jobs in the queue" "$jobs" "$(squeue -h | wc -l)"
}
# A process and a synced write for each job.
processes_and_writes() {
  repeat "$jobs" /bin/true
  dd if=/dev/zero of=journal bs=4k count="$jobs" oflag=dsync conv=notrunc status=none
}
bare() {
  dd if=/dev/zero of=journal bs=4k count="$jobs" conv=fsync status=none
  timed processes_and_writes
}
