#!/usr/bin/env bash
# A backup is taken while jobs arrive, and the cluster comes back from it after its store is lost.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"
dir=$PWD/cluster

is_alive() { if [[ $(ps -o state= -p "$1") == [^Z] ]]; then echo alive; else echo gone; fi; }
up() { eval "$(hpcsched up --dir "$dir" --nodes 1)"; }
kill_controller() {
  local pid
  pid=$(<"$dir/controller.pid")
  kill -9 "$pid"
  eventually "the controller dies" gone is_alive "$pid"
}
at_exit hpcsched down --dir "$dir"
up

srun -J past true
mkfifo go
long=$(sbatch --parsable --no-requeue -o /dev/null --wrap 'echo begun >>runs; read -r _ <go')
eventually "a long job runs" begun cat runs
waiting=$(WORD=kept sbatch --parsable -H -o word --wrap 'echo $WORD')
for _ in {1..30}; do sbatch -Q -H -J meanwhile --wrap true; done &
check "a live store is backed up" hpcsched backup copy
wait $!
expect_eq "only its owner can read it" '700 600' "$(stat -c %a copy copy/store.db | xargs)"
expect_exit "a backup overwrites nothing" 1 'there is a store at copy already' hpcsched backup copy

# The node daemon sees later terms than the backup has.
for _ in 1 2; do kill_controller && up; done
srun -J forgotten true
kill_controller
echo 'not a store' >"$dir/state/store.db"
rm "$dir"/state/store.db-*
expect_exit "the damage is named" 2 'store.db is damaged' hpcsched up --dir "$dir"
expect_exit "a restore does not overwrite it" 1 'move the folder away' hpcsched restore copy
expect_exit "a missing backup is named" 1 'there is no store at nowhere' hpcsched restore nowhere
mv "$dir/state" damaged
check "the backup is restored" hpcsched restore copy
up

expect_eq "history is back" COMPLETED "$(sacct -nXP --name past -o state)"
expect_eq "what came later is not" '' "$(sacct -nXP --name forgotten -o state)"
echo >go
eventually "the long job ran on" COMPLETED job_state "$long"
expect_eq "it ran once" begun "$(<runs)"
scontrol release "$waiting"
eventually "a waiting job runs with its script and environment" kept cat word
