# shellcheck shell=bash
# 500 one-task steps, 16 at a time, in one allocation of 16 CPUs.
# cluster: --nodes 4
steps=$((500 * SCALE))
measure() {
  seq "$steps" >numbers
  timed salloc -Q -N4 -n16 xargs -a numbers -n1 -P16 srun -Q --exact -N1 -n1 echo >echoed
  sort -n echoed | cmp - numbers
}
bare() { timed spread $((2 * steps)) true; }
