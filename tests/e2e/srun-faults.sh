#!/usr/bin/env bash
# An srun or salloc that is killed or stopped, or a node that falls silent, leaves nothing stuck.
# cluster: --nodes 1
# shellcheck disable=SC2016 # The jobs expand these.
source "$(dirname "$0")/lib.bash"
dir=$PWD/cluster
at_exit hpcsched down --dir "$dir"
eval "$(hpcsched up --dir "$dir" --nodes 2 --cpus 4 --set KillWait=1 --set SlurmdTimeout=3 --set ReturnToService=1)"

# living FILE: how many of the processes listed in FILE are there.
living() { ps -o state= -p "$(xargs <"$1")" | grep -vc Z; }
lines() { wc -l <"$1"; }
named() { squeue -h -t all -n "$1" -o %T; }
task='echo $$ >>"$SLURM_JOB_NAME"; exec sleep 600'
touch killed stopped allocation

srun -Q -J killed -N2 sh -c "$task" &
killed=$!
srun -Q -J stopped -N2 sh -c "$task" 2>/dev/null &
stopped=$!
salloc -Q -J allocation -N2 srun sh -c "$task" 2>/dev/null &
allocation=$!
for name in killed stopped allocation; do eventually "$name: its tasks run" 2 lines $name; done
kill -KILL $killed $allocation
wait $killed $allocation 2>/dev/null
kill -STOP $stopped
for name in killed allocation; do
  eventually "$name: its job ends" CANCELLED named $name
  expect_eq "$name: with its tasks" 0 "$(living $name)"
done
expect_eq "a stopped srun keeps its job" "RUNNING 2" "$(named stopped) $(living stopped)"
scancel -n stopped
eventually "which can be cancelled without it" CANCELLED named stopped
expect_eq "with its tasks" 0 "$(living stopped)"
kill -CONT $stopped
wait $stopped
check "it fails when it goes on" test $? -ne 0

touch again once
sbatch -Q -J again -o /dev/null --wrap "$task"
sbatch -Q -J once --no-requeue -o /dev/null --wrap "$task"
for name in again once; do eventually "$name: it runs" 1 lines $name; done
node=$(<"$dir/node.pid")
at_exit kill -CONT "$node"
kill -STOP "$node"
eventually "silent nodes go down" 'down* Not responding' sinfo -h -o '%T %E'
expect_eq "their jobs are requeued or fail" "PENDING NODE_FAIL" "$(named again) $(named once)"
kill -CONT "$node"
eventually "the requeued job runs again" 2 lines again
eventually "its first run is gone" 1 living again
eventually "and so is the other job" 0 living once
expect_eq "which ran once" 1 "$(lines once)"
scancel -n again
eventually "every node is idle" idle sinfo -h -o %T
