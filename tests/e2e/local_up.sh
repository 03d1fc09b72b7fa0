#!/usr/bin/env bash
# `hpcsched up` starts what is not running, and `down` stops everything but keeps the queue.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"

dir="$PWD/it's a cluster"
up() { eval "$(hpcsched up --dir "$dir" "$@")"; }
runs() { [[ $(ps -o state= -p "$1") == [^Z] ]] && echo yes || echo no; }
at_exit hpcsched down --dir "$dir"

expect_exit "a bad line" 2 KillWait hpcsched up --dir "$dir" --nodes 1 --set KillWait=x
up --nodes 3 --cpus 2
expect_eq "the commands follow it" "n[1-3] 2" "$(sinfo -h -o '%N %c')"
controller=$(<"$dir/controller.pid") node=$(<"$dir/node.pid")
up --nodes 3 --cpus 2
expect_eq "a second up starts nothing" "$controller $node" \
  "$(<"$dir/controller.pid") $(<"$dir/node.pid")"
expect_exit "another size is not silently ignored" 0 'not applied' hpcsched up --dir "$dir" --nodes 9

held=$(sbatch --parsable --hold -o /dev/null --wrap true)
sbatch -Q --no-requeue -o /dev/null --wrap 'echo $$ >new; mv new first; exec sleep 600'
eventually "a job runs" first ls first
kill -9 "$controller"
up
expect_eq "the node daemon stayed" "$node" "$(<"$dir/node.pid")"
expect_eq "the controller is back" PENDING "$(job_state "$held")"

node=$(<"$dir/node.pid") controller=$(<"$dir/controller.pid")
check "down" hpcsched down --dir "$dir"
expect_eq "the daemons and the job still run" "no no no" \
  "$(runs "$controller") $(runs "$node") $(runs "$(<first)")"
expect_exit "a command fails at once" 1 . timeout 20 squeue
check "down again" hpcsched down --dir "$dir"

up
eventually "only the held job is left" "$held" squeue -h -o %i
sbatch -Q -o /dev/null --wrap 'echo $$ >new; mv new second; exec sleep 600'
eventually "another job runs" second ls second
kill -9 "$(<"$dir/node.pid")"
check "down without a node daemon" hpcsched down --dir "$dir"
expect_eq "its job still runs" no "$(runs "$(<second)")"

expect_exit "no cluster" 2 'there is no cluster' hpcsched down --dir nowhere

# With no options it is this machine, and the commands find it by themselves.
bare() { env -u SLURM_CONF "$BUILD_DIR/bin/$1" "${@:2}"; }
at_exit bare hpcsched down
check "the default cluster" bare hpcsched up >/dev/null
expect_eq "its node" "$(hostname -s)" "$(bare srun printenv SLURMD_NODENAME)"
