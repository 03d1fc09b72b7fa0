# shellcheck shell=bash
# `srun -N1 true` on an idle cluster, allocation and release included.
# cluster: --nodes 4
measure() { repeat 100 timed srun -N1 true; }
two_processes() { /bin/true && /bin/true; }
bare() { repeat 100 timed two_processes; }
