# shellcheck shell=bash
# Proportional memory of the daemons of an idle 64-node cluster that has run a job.
# cluster: --nodes ${NODES:-$((64 * SCALE))}
# unit: bytes
daemons() {
  local process
  for process in /proc/[0-9]*; do
    case $(readlink "$process/exe") in
      */slurmctld | */slurmd | */munged | */hpcsched | */hpcsched-*)
        # Slurm's have a process namespace to themselves. Ours are told by their folder.
        if [[ $(readlink "$process/exe") != */hpcsched* ]] || is_ours "${process#/proc/}"; then echo "$process"; fi ;;
    esac
  done 2>/dev/null
}
# Whether that process is the outermost `hpcsched run` above this shell, or descends from it.
is_ours() {
  local pid=$1
  while ((pid > 1 && pid != runner)); do pid=$(ps -o ppid= -p "$pid"); done
  ((pid == runner))
}
measure() {
  srun -N "$(sinfo -h -o %D)" true
  drain
  sleep 2
  runner=$PPID
  while [[ $(readlink "/proc/$(($(ps -o ppid= -p "$runner")))/exe") == */hpcsched ]]; do
    runner=$(($(ps -o ppid= -p "$runner")))
  done
  sample "$(daemons | sed 's|$|/smaps_rollup|' | xargs awk '/^Pss:/ { kb += $2 } END { print kb * 1024 }')"
}
