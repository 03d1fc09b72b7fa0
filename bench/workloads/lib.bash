# shellcheck shell=bash
# A workload defines `measure`, which runs inside a cluster shaped by its "# cluster:" line, and may
# define `bare`, which does the same work with no workload manager. Both print samples, and end with
# an error if the work was not done right. SCALE multiplies the jobs, steps or nodes.
set -euo pipefail
SCALE=${SCALE:-1}
cores=$(nproc)
exec 9>&1 >&2

sample() { echo "sample $1" >&9; }

# timed COMMAND...: its microseconds are a sample. The stopwatch starts no process.
timed() {
  local began=${EPOCHREALTIME//[!0-9]/}
  "$@"
  sample $((${EPOCHREALTIME//[!0-9]/} - began))
}

# repeat TIMES COMMAND...
repeat() {
  local left
  for ((left = $1; left > 0; left--)); do "${@:2}"; done
}

# spread COUNT COMMAND...: that many processes, on all cores. {} is the number of each.
spread() { seq "$1" | xargs -P "$cores" -I{} "${@:2}"; }

# require WHAT EXPECTED ACTUAL
require() {
  [[ $2 == "$3" ]] || { echo "$1: wanted '$2' but got '$3'" && exit 1; }
}

# await EXPECTED COMMAND...
await() {
  local give_up=$((SECONDS + 600))
  until [[ $("${@:2}") == "$1" ]]; do
    ((SECONDS < give_up)) || require "${*:2}" "$1" "$("${@:2}")"
    sleep 0.01
  done
}

drain() { await '' squeue -h -o %i; }

script() { printf '%s\n' '#!/bin/sh' "${@:2}" >"$1" && chmod +x "$1"; }

# sample_memory REGEX: the bytes of the cluster's processes of those names, idle after one job.
# They descend from the process ANCESTOR.
sample_memory() {
  srun -N "$(sinfo -h -o %D)" true
  drain
  sleep 2
  ps -e -o pid=,ppid=,comm= | awk -v top="${ANCESTOR:?}" -v names="^($1)\$" '
    { parent[$1] = $2; name[$1] = $3 }
    END {
      for (pid in name) {
        for (above = pid; above > 1 && above != top;) above = parent[above]
        if (above == top && name[pid] ~ names) print "/proc/" pid "/smaps_rollup"
      }
    }' | xargs cat | awk '/^Pss:/ { kb += $2 } END { print "sample", kb * 1024 }' >&9
}
