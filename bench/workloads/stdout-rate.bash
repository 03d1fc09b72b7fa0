# shellcheck shell=bash
# 512 MB of one task's text through srun into a pipe.
# cluster: --nodes 1
seq -f '%063.0f' 131072 >text
mapfile -t copies < <(yes text | head -n $((64 * SCALE)))
pipe() { "$@" cat "${copies[@]}" | cksum >sum; }
through() {
  timed pipe "$@"
  require checksum "$(cat "${copies[@]}" | cksum)" "$(<sum)"
}
measure() { repeat 3 through srun -N1; }
bare() { repeat 3 through command; }
