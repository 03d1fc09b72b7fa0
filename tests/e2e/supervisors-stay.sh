#!/usr/bin/env bash
# A supervisor that serves one step after another carries nothing over, and a restarted daemon does
# not take it for the step that it has finished.
# cluster: --nodes 1
# shellcheck disable=SC2016 # Jobs expand their own variables.
source "$(dirname "$0")/lib.bash"
need ps setsid prlimit renice
[[ ! ${SANITIZED-} ]] || skip "a sanitized supervisor is too large to stay"

cat >epilog <<EOF
#!/bin/sh
while [ -e '$PWD/hold' ]; do sleep 0.05; done
EOF
chmod +x epilog
dir=$PWD/cluster
at_exit hpcsched down --dir "$dir"
at_exit rm -f "$PWD/hold"
eval "$(hpcsched up --dir "$dir" --nodes 2 --cpus 64 --set "Epilog=$PWD/epilog")"
[[ $(srun -Q cat /proc/self/cgroup) == */hpcsched-*/supervisor.* ]] || skip "no cgroup can be made"

process() { case $(ps -o state= -p "$1") in '' | Z) echo gone ;; *) echo alive ;; esac; }
# A supervisor waits for only a second, so on a busy machine a pair of steps may need another try.
# succession FIRST SECOND: runs both as steps of a new `job`, and says whether they shared one.
succession() {
  rm -f first second
  salloc -Q -n1 sh -c 'echo $SLURM_JOB_ID >job
    srun sh -c "echo \$PPID >first; $0" && srun sh -c "echo \$PPID >second; $1"' "$1" "$2"
  cmp -s first second && echo shared
}

# Until the task's input has ended, its supervisor may hold the other ends of its pipes too.
same_files() {
  local count='cat; ls /proc/$PPID/fd | wc -l'
  succession "$count >files.1" "$count >files.2" </dev/null && cmp files.1 files.2
}
eventually "a supervisor serves the next step, with as many open files" shared same_files

heavy='dd if=/dev/zero of=/dev/null bs=100M count=1 status=none
  sh -c "ulimit -t 1; while :; do :; done" & wait'
light='sstat -n -P -o AveCPU -j $SLURM_JOB_ID.$SLURM_STEP_ID >live'
eventually "also after a heavy one" shared succession "$heavy" "$light"
used() { sacct -n -P --units=K -o "$1" -j "$(<job).$2"; }
eventually "both are on record" COMPLETED used State 1
expect_match "the first has its memory" '^1[0-9]{5}(\.[0-9]+)?K$' "$(used MaxRSS 0)"
expect_match "and its CPU time" '^00:0(0\.[5-9]|[1-9])' "$(used TotalCPU 0)"
expect_match "the second has only its own memory" '^[0-9]{1,5}(\.[0-9]+)?K$' "$(used MaxRSS 1)"
expect_match "and its own CPU time" '^00:00(\.[0-4]|:00)' "$(used TotalCPU 1)"
expect_match "while it runs too" '^00:00(\.[0-4]|:00)' "$(<live)"

inherited='echo $(nice) $(ulimit -Hn)'
usual=$(srun -Q sh -c "$inherited")
for change in 'renice -n 19 -p $PPID' 'prlimit --nofile=200:200 --pid $PPID'; do
  succession "$change >/dev/null" "$inherited >inherited" >/dev/null
  expect_eq "the next step is untouched by $change" "$usual" "$(<inherited)"
  rm inherited
done

# The folder of a script serves again too. This one spoils its own copy, or litters beside it.
cat >spoiler <<'EOF'
#!/bin/sh
echo "fresh $(ls "${0%/*}")" >>seen
[ "$1" = litter ] && touch "$0.litter" && exit
chmod u+w "$0" && echo 'echo spoilt >>seen' | dd of="$0" bs=1 seek=10 conv=notrunc status=none
chmod u-w "$0"
EOF
for deed in spoil litter spoil; do sbatch -Q -W -o /dev/null spoiler "$deed"; done
sbatch -Q -W -o /dev/null --wrap 'echo other >>seen'
expect_eq "each job runs its own script, alone in its folder" \
  'fresh slurm_script,fresh slurm_script,fresh slurm_script,other' "$(paste -sd, seen)"

read -r supervisor cgroup <<<"$(srun -Q sh -c 'echo $PPID $(sed -n s/^0:://p /proc/self/cgroup)')"
eventually "an idle supervisor ends" gone process "$supervisor"
eventually "and its cgroup is removed" '' find /sys/fs/cgroup -ignore_readdir_race -path "*$cgroup"

# The epilog keeps the first job's claim in the spool while its supervisor runs the second.
hand_over() {
  rm -f first second
  sbatch -Q -w n1 -o /dev/null --wrap 'echo $PPID >first'
  local give_up=$((SECONDS + 60))
  until [[ -s first ]] || ((SECONDS > give_up)); do sleep 0.01; done
  sleep 0.1 # Nothing shows when the supervisor is free. Too short a pause only costs another try.
  sbatch --parsable -w n2 -o /dev/null --wrap 'echo $PPID >second; until [ -e go ]; do sleep 0.05; done' >job
  until [[ -s second ]] || ((SECONDS > give_up)); do sleep 0.01; done
  cmp -s first second && echo shared && return
  rm hold
  scancel "$(<job)"
  until [[ ! $(squeue -h) ]] || ((SECONDS > give_up)); do sleep 0.05; done
  touch hold
}
eventually "the queue is empty" '' squeue -h
touch hold
eventually "another job gets a supervisor that has stayed" shared hand_over
daemon=$(<"$dir/node.pid")
kill -KILL "$daemon"
eventually "the daemon ends" gone process "$daemon"
expect_eq "another starts" ready "$(setsid -f "$BUILD_DIR/bin/hpcsched-node" -f "$SLURM_CONF" -N ALL \
  --pid-file "$dir/node.pid" --ready-fd 3 3>&1 >>"$dir/log/node.log" 2>&1)"
rm hold
eventually "the first job is cleaned up" "$(<job)" squeue -h -o %i
expect_eq "the second's supervisor lives" alive "$(process "$(<second)")"
touch go
eventually "and its job completes" COMPLETED job_state "$(<job)"
