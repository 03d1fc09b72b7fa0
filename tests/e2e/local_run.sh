#!/usr/bin/env bash
# `hpcsched run` gives its command a cluster, passes on its status, and leaves nothing behind.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"

mkdir tmp
export TMPDIR=$PWD/tmp
# Every process of an inner cluster has this in its environment.
mark="INNER_CLUSTER=$PWD"
survivors() { grep -lsaxzF "$mark" /proc/[0-9]*/environ | wc -l; }
leftovers() { echo "$(survivors) processes, $(find tmp -mindepth 1 -maxdepth 1 | wc -l) files"; }
inner() { env "$mark" hpcsched run "$@"; }

expect_eq "the default shape" "main* n[1-2] 4 8000 idle" "$(inner -- sinfo -h -o '%P %N %c %m %T')"
expect_eq "a shape of its own" "n[1-3] 2 2048 gpu:1" \
  "$(inner --nodes 3 --cpus 2 --mem 2G --gpus 1 --accounting -- sinfo -h -o '%N %c %m %G')"
expect_match "the later --set wins" 'KillWait += 7 sec' \
  "$(inner --set KillWait=5 --set KillWait=7 -- scontrol show config)"
expect_eq "commands find it without SLURM_CONF" n3 \
  "$(inner --nodes 3 -- env -u SLURM_CONF srun -w n3 printenv SLURMD_NODENAME)"
expect_eq "inside a job of another cluster" n2 \
  "$(srun hpcsched run -- srun -w n2 printenv SLURMD_NODENAME)"
expect_eq "input and other descriptors reach the command" "in three" \
  "$(inner -- sh -c 'cat - /dev/fd/3' <<<in 3<<<three | xargs)"
expect_eq "the daemons raise their limit on processes" "$(ulimit -Hu)" \
  "$(ulimit -Su 2000 && inner -- srun --propagate=NONE bash -c 'ulimit -Su')"

expect_exit "the command's status" 7 '^$' inner -- sh -c 'exit 7'
expect_exit "a command that is killed" 137 '^$' inner -- sh -c 'kill -9 $$'
expect_exit "a missing command" 127 'no-such-thing: No such file' inner -- no-such-thing
expect_exit "a bad size" 2 '--nodes' inner --nodes 0 -- true
expect_exit "a bad line" 2 "^[^"$'\n'"]*--set 'KillWait=x': KillWait: 'x' is not" \
  inner --set KillWait=x -- true
expect_exit "a mistyped key" 2 'did you mean KillWait' inner --set KillWiat=1 -- true
expect_exit "a policy that does not exist" 2 'did not start.*nonesuch' \
  inner --set SchedulerType=sched/nonesuch -- true
expect_eq "after all those" "0 processes, 0 files" "$(leftovers)"

# A job and a process that has run away from the command are both there when the end comes.
busy='sbatch -Q -o /dev/null --wrap "setsid sleep 600 & touch job; wait"
      (setsid sleep 600 &); until [ -e job ]; do sleep 0.05; done; touch busy'
check "a command that leaves work" inner -- sh -c "$busy"
expect_eq "after it" "0 processes, 0 files" "$(leftovers)"

for signal in INT TERM KILL; do
  rm -f job busy
  env "$mark" hpcsched run -- sh -c "$busy; sleep 600" &
  eventually "the cluster is busy" busy ls busy
  kill -s $signal $!
  wait $! 2>/dev/null
  status=$?
  expect_eq "the status after SIG$signal" $((128 + $(kill -l $signal))) $status
  eventually "after SIG$signal" "0 processes, 0 files" leftovers
done

rm -f job busy
env "$mark" setsid hpcsched run -- sh -c "$busy; sleep 600" &
eventually "the cluster is busy" busy ls busy
kill -s KILL -- -$!
wait $! 2>/dev/null
eventually "after SIGKILL of its whole process group" "0 processes, 0 files" leftovers

rm -f job busy
env "$mark" hpcsched run -- sh -c "$busy; kill -9 \$PPID; sleep 600"
expect_eq "after SIGKILL of the keeper" "0 processes, 0 files" "$(leftovers)"
