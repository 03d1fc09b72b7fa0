#!/usr/bin/env bash
# Whatever goes wrong with a step, srun says where, exits with a failure and leaves nothing behind.
# cluster: --nodes 7 --cpus 2 --set TreeWidth=2 --set KillWait=1
source "$(dirname "$0")/lib.bash"
need ps

expect_exit "a missing program" 2 'nowhere: No such file.*\(task 0 on n2\)' srun -Q -w n2 ./nowhere
printf '#!/no/shell\n' >orphan && chmod +x orphan
expect_exit "a missing interpreter" 2 'its interpreter is not' srun -Q ./orphan
expect_exit "a bad working directory" 1 "^srun: error: n2: task 0: launch failed: couldn't chdir to ./nowhere'[^:]*: No such file or directory$" \
  srun -Q -w n2 -D /nowhere true
touch out-6
expect_exit "a file that one leaf cannot open" 1 'n7: task 6: launch failed: Could not open stdout file' \
  srun -Q -N7 -o 'out-%t/log' sleep 600
expect_exit "-K ends tasks that ignore SIGTERM" 137 'task 1: Killed' srun -Q -K -N2 sh -c \
  'trap "" TERM; [ $SLURM_PROCID = 1 ] && touch deaf && exec sleep 600; until [ -e deaf ]; do sleep 0.05; done; exit 3'
expect_exit "-W ends stragglers" 137 'First task exited 1s ago' srun -W1 -N2 sh -c '[ $SLURM_PROCID = 0 ] || exec sleep 600'

# start OPTION...: a step on every node, whose tasks end with the file `go`. Sets `srun`.
start() {
  rm -f pids.* go
  srun -N7 -J victim "$@" sh -c 'echo $$ $PPID >pids.$SLURM_PROCID; until [ -e go ]; do sleep 0.1; done; echo done' >out 2>said &
  srun=$!
  eventually "the tasks run" 7 sh -c 'cat pids.* | wc -l'
}
supervisor() { cut -d' ' -f2 "pids.$1"; }
survivors() { ps -o state= -p "$(cut -d' ' -f1 pids.* | paste -sd,)" | grep -cv Z; }
# ended WHAT STATUS REGEX
ended() {
  wait "$srun" 2>/dev/null
  expect_match "$1: the status" "^($2)$" $?
  expect_match "$1: the message" "$3" "$(<said)"
  eventually "$1: no task is left" 0 survivors
  eventually "$1: nor the job" "" squeue -h
}

start
kill -KILL "$(supervisor 6)"
ended "a leaf's supervisor dies" 1 'n7: task 6: Node failure'

start
kill -KILL "$(supervisor 0)"
ended "a relay's supervisor dies" 1 'n1: task 0: Node failure'

start -k
kill -KILL "$(supervisor 0)"
eventually "-k: srun notices" 1 grep -c 'Node failure' said
touch go
ended "-k" 1 'n1: task 0'
expect_eq "-k: the other tasks finish" 6 "$(grep -c 'done' out)"

start
scontrol update NodeName=n3 State=DOWN Reason=test
ended "a node goes down" '1|143'  'n3'
scontrol update NodeName=n3 State=RESUME

start
kill -STOP "$(supervisor 4)"
scancel -n victim
ended "a relay is frozen" 143 'n5: task 4'

start
kill -KILL "$srun"
wait "$srun" 2>/dev/null
eventually "tasks end with their srun" 0 survivors
scancel -n victim
eventually "every node is idle" idle sinfo -h -o %T
