#!/usr/bin/env bash
# On a node that has this machine to itself, tasks get the affinity that was asked for.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"

at_exit hpcsched down --dir "$PWD/cluster"
eval "$(hpcsched up --dir "$PWD/cluster")"
cpus=$(sinfo -h -o %c)
((cpus >= 2)) || skip "this machine has one CPU"

# allowed OPTION...: the CPUs that each task may run on, by rank.
allowed() { srun -Q -l --exclusive --mem=100 "$@" grep Cpus_allowed_list /proc/self/status | sort -n | cut -f2 | xargs; }
read -r first second < <(allowed -n2 --cpu-bind=threads)
expect_match "each task has one thread" '^[0-9]+ [0-9]+$' "$first $second"
check "of its own" test "$first" != "$second"
expect_eq "map_cpu" "$second $first" "$(allowed -n2 --cpu-bind="map_cpu:$second,$first")"
expect_eq "none" "$cpus" "$(srun -Q --exclusive --mem=100 --cpu-bind=none nproc)"
expect_exit "verbose" 0 'cpu-bind=MASK - .*task +0 +0 \[[0-9]+\]: mask 0x[0-9a-f]+ set' srun -Q --mem=100 --cpu-bind=verbose,cores true
expect_exit "a CPU outside the step" 1 'outside of job step allocation' srun -Q --mem=100 --cpu-bind=map_cpu:60000 true
if [[ -e /proc/self/numa_maps ]]; then
  expect_match "--mem-bind" ' bind:[0-9]' "$(srun -Q --mem=100 --mem-bind=local head -n1 /proc/self/numa_maps)"
fi
