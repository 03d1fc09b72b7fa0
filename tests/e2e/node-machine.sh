#!/usr/bin/env bash
# A node that has this machine to itself is checked against it, and obeys only its own controller.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"
node=$BUILD_DIR/bin/hpcsched-node

expect_match "-C describes the machine" '^NodeName=[^ ]+ CPUs=[0-9]+ .*RealMemory=[0-9]+' "$("$node" -C)"
expect_exit "a second daemon on one spool is refused" 1 'another node daemon' "$node" -f "$SLURM_CONF" -N ALL
expect_exit "an unknown node is named" 1 nowhere "$node" -f "$SLURM_CONF" -N nowhere
expect_exit "the spawner is not for users" 1 'started by hpcsched-node' "$BUILD_DIR/bin/hpcsched-step"

dir=$PWD/cluster
at_exit hpcsched down --dir "$dir"
eval "$(hpcsched up --dir "$dir")"
check "the real machine runs a job" srun -Q true
sed -i -E 's/RealMemory=[0-9]+/RealMemory=99999999/' "$SLURM_CONF"
check "reconfigure" scontrol reconfigure
eventually "a node that claims too much drains" drained sinfo -h -o %T
expect_match "with the numbers" 'Low RealMemory \([0-9]+ < 99999999\)' "$(sinfo -h -o %E)"

hpcsched down --dir "$dir"
rm -r "$dir/state"
expect_exit "the controller of another store is refused" 2 'belongs to store' hpcsched up --dir "$dir"
