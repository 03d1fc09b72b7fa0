# shellcheck shell=bash
# `srun hostname` on 128 nodes, allocation and release included.
# cluster: --nodes $((128 * SCALE))
nodes=$((128 * SCALE))
launch() {
  drain
  timed srun -l -N "$nodes" hostname >lines
  require "tasks heard from" "$nodes" "$(sort -un lines | wc -l)"
}
measure() { repeat 5 launch; }
bare() { repeat 5 timed spread "$nodes" hostname >/dev/null; }
