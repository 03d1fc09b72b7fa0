#!/usr/bin/env bash
# The controller killed, stopped or out of disk space loses no job, doubles none, and strands no command.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"
need prlimit
dir=$PWD/cluster

up() { eval "$(hpcsched up --dir "$dir" --nodes 2 --cpus 2 --set SlurmdTimeout=2 --set ReturnToService=1)"; }
controller() { cat "$dir/controller.pid"; }
is_alive() { if [[ $(ps -o state= -p "$1") == [^Z] ]]; then echo alive; else echo gone; fi; }
kill_controller() {
  local pid
  pid=$(controller)
  kill -9 "$pid"
  eventually "the controller dies" gone is_alive "$pid"
}
at_exit hpcsched down --dir "$dir"
up

expect_exit "a second controller is refused" 1 "another controller \(process $(controller)\)" \
  "$BUILD_DIR/bin/hpcsched-controller" -f "$SLURM_CONF"

# Commands that start while it is away, and those that were waiting, go on when it returns.
mkfifo go
srun -N2 --exclusive sh -c 'test "$SLURM_PROCID" = 1 || { touch begun; read -r _ <go; exit 5; }' 2>/dev/null &
running=$!
eventually "the first srun runs" begun ls begun
srun -Q -J queued echo granted >queued.out &
queued=$!
sbatch -W -Q -J awaited -o /dev/null --wrap 'exit 6' &
awaited=$!
eventually "two jobs wait" 'awaited queued' sh -c 'squeue -h -t pending -o %j | sort | xargs'
kill_controller
sbatch --parsable -H -J late --wrap true >late.id &
late=$!
up
check "the late sbatch succeeds" wait $late
expect_eq "it made one job" "$(<late.id)" "$(squeue -h -n late -o %i)"
echo >go
wait $running
expect_eq "the running srun's status" 5 $?
wait $awaited
expect_eq "the status of sbatch --wait" 6 $?
check "the queued srun succeeds" wait $queued
expect_eq "it ran once" granted "$(<queued.out)"

# Its own pause, longer than SlurmdTimeout, is not held against the nodes.
long=$(sbatch --parsable --no-requeue -o /dev/null --wrap 'sleep 600')
eventually "a long job runs" RUNNING job_state "$long"
kill -STOP "$(controller)"
sbatch --parsable -H -J paused --wrap true >paused.id &
paused=$!
sleep 3
kill -CONT "$(controller)"
check "the sbatch that met the pause succeeds" wait $paused
expect_eq "it made one job" "$(<paused.id)" "$(squeue -h -n paused -o %i)"
expect_eq "no node is down" '' "$(sinfo -h -t down -o %N)"

# A limit on its files' size fails its writes as a full disk would.
pid=$(controller)
prlimit --pid "$pid" --fsize="$(($(stat -c %s "$dir/log/controller.log") + 4096))"
sbatch --parsable -H -J full --wrap true >full.id &
full=$!
eventually "a failed commit stops it" gone is_alive "$pid"
expect_match "the log says why" 'a commit failed: the store .*store.db' "$(tail -n 3 "$dir/log/controller.log")"
expect_eq "nothing was promised" '' "$(<full.id)"
up
check "the sbatch succeeds once there is room" wait $full
expect_eq "it made one job" "$(<full.id)" "$(squeue -h -n full -o %i)"
expect_eq "the long job ran through it all" RUNNING "$(job_state "$long")"
