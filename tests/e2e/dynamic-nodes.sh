#!/usr/bin/env bash
# scontrol creates and deletes nodes, which run jobs and outlast a reconfigure, a restart and a backup.
# shellcheck disable=SC2016 # The tasks expand these.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"
dir=$PWD/cluster
up() { eval "$(hpcsched up --dir "$dir" --nodes 1 --cpus 2 --set MaxNodeCount=4)"; }
states() { sinfo -h -N -p "$1" -O nodelist,statecomplete:40 | xargs; }
at_exit hpcsched down --dir "$dir"
up
printf '%s\n' 'NodeSet=rented Feature=rented' 'PartitionName=cloud Nodes=rented' >>"$SLURM_CONF"
scontrol reconfigure
create() { scontrol create "NodeName=$1" CPUs=2 RealMemory=8000 "${@:2}"; }

expect_exit "a state is needed" 1 'Invalid node state specified.*State=FUTURE' create a1
expect_exit "a misspelt key" 1 'unknown key Wieght' create a1 State=FUTURE Wieght=1
expect_exit "a name in use" 1 'n1 exists already' create n1 State=FUTURE
expect_exit "a name that is a path" 1 'cannot be called' create ../a State=FUTURE
expect_exit "too many" 1 '5 nodes, and MaxNodeCount is 4' create 'a[1-4]' State=FUTURE
check "two are created" create 'a[1-2]' State=FUTURE Feature=rented Gres=gpu:2
expect_match "as Slurm shows them" 'State=FUTURE\+DYNAMIC_NORM .*Partitions=main,cloud' "$(scontrol -o -F show node a1)"
expect_eq "and hides them" "" "$(states cloud)"
job=$(sbatch --parsable -N3 -o out --wrap 'srun printenv SLURMD_NODENAME')
check "they are resumed" scontrol update 'NodeName=a[1-2]' State=RESUME
eventually "a job has them all" COMPLETED job_state "$job"
expect_eq "and a step" "a1 a2 n1" "$(sort out | xargs)"
expect_eq "their GPUs" 0,1 "$(timeout 60 srun -Q -w a2 --gres=gpu:2 printenv SLURM_STEP_GPUS)"
expect_eq "a filter" "a[1-2]" "$(sinfo -h -p main -t dynamic_norm -o %N)"
expect_match "JSON" DYNAMIC_NORM "$(scontrol --json show node a1)"

mkfifo go
job=$(sbatch --parsable -w a2 -o /dev/null --wrap 'echo begun >>started; cat go')
eventually "a job runs" started ls started
expect_exit "a busy node stays" 1 'Requested nodes are busy' scontrol delete 'NodeName=a[1-2]'
expect_exit "and a configured one" 1 'n1 is in slurm.conf' scontrol delete NodeName=n1
expect_exit "an unknown one" 1 '^delete_node NodeName=x: Invalid node name specified' scontrol delete NodeName=x
scontrol create reservation=r nodes=a1 users="$(id -un)" starttime=now duration=5 >/dev/null
expect_exit "a reserved one" 1 'reservation r holds' scontrol delete NodeName=a1
scontrol delete reservation=r
check "features decide on a NodeSet" scontrol update NodeName=a1 Features=other
expect_eq "so it leaves the partition" a2 "$(sinfo -h -p cloud -o %N)"
check "an idle one goes" scontrol delete NodeName=a1
echo 'NodeName=a2 Name=gpu File=/dev/null' >>"$dir/gres.conf"
expect_exit "gres.conf is read for them too" 0 'a2 keeps its devices: .* 1 of 2' scontrol reconfigure
sed -i '$d' "$dir/gres.conf"
check "a reconfigure" scontrol reconfigure
daemon=$(<"$dir/node.pid")
kill "$daemon"
eventually "the daemon ends" "" sh -c "ps -o state= -p $daemon | tr -d Z"
rm "$dir/sockets/dynamic-nodes"
expect_eq "one starts that has not heard of a2" ready "$(setsid -f "$BUILD_DIR/bin/hpcsched-node" -N ALL \
  --pid-file "$dir/node.pid" --ready-fd 3 3>&1 >>"$dir/log/node.log" 2>&1)"
check "and finds its job" timeout 60 srun -Q --overlap --jobid "$job" true
check "the job goes on" timeout 60 sh -c ': >go'
eventually "to its end" COMPLETED job_state "$job"
expect_eq "having begun once" begun "$(<started)"
expect_eq "the record" "Add Nodes|a[1-2] Remove Nodes|a1" \
  "$(sacctmgr -nP show transactions format=Action,Where | grep -E '^(Add|Remove) Nodes' | xargs)"

check "a backup" hpcsched backup copy
hpcsched down --dir "$dir" >/dev/null
rm -rf "$dir/state"
check "is restored" env "SLURM_CONF=$dir/slurm.conf" hpcsched restore copy >/dev/null
up
eventually "with the node" "a2 idle+dynamic_norm n1 idle" states main
expect_eq "which serves" a2 "$(timeout 60 srun -Q -p cloud printenv SLURMD_NODENAME)"
expect_exit "a host has one daemon" 1 'another node daemon' "$BUILD_DIR/bin/hpcsched-node" -Z -N a3
expect_exit "--conf alone" 1 'goes with -Z' "$BUILD_DIR/bin/hpcsched-node" --conf CPUs=1
