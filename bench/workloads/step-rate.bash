# shellcheck shell=bash
# 500 one-task steps in turn, in one allocation.
# cluster: --nodes 4
steps=$((500 * SCALE))
measure() {
  timed salloc -Q -N4 --exclusive sh -c "for i in \$(seq $steps); do srun -N1 -n1 printenv SLURM_STEP_ID; done" >ids
  cmp ids <(seq 0 $((steps - 1)))
}
bare() { timed repeat $((2 * steps)) /bin/true; }
