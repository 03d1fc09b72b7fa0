#!/bin/sh
# Runs as root in the guest of scripts/check-cgroups: two CPUs, one node that has the machine to
# itself, and two stand-in GPUs that are different devices.
# shellcheck disable=SC2016 # Tasks expand their own variables.
set -u
failures=0

# expect WHAT EXPECTED ACTUAL
expect() {
  if [ "$2" = "$3" ]; then
    echo "ok   $1"
  else
    echo "FAIL $1: wanted '$2' but got '$3'"
    failures=$((failures + 1))
  fi
}

# eventually WHAT EXPECTED COMMAND...
eventually() {
  what=$1 expected=$2 tries=300
  shift 2
  while actual=$("$@" 2>&1); [ "$actual" != "$expected" ] && [ $((tries -= 1)) -gt 0 ]; do sleep 0.1; done
  expect "$what" "$expected" "$actual"
}

state() { squeue -h -t all -n "$1" -o %T; }
step_cgroups() { find /sys/fs/cgroup/hpcsched-* -mindepth 1 -type d | wc -l; }

cd /tmp || exit
mkdir -p cluster/sockets
mknod -m 666 /dev/gpu0 c 1 7
mknod -m 666 /dev/gpu1 c 1 8
cat >cluster/slurm.conf <<CONF
StateSaveLocation=/tmp/cluster/state
SlurmdSpoolDir=/tmp/cluster/spool
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
GresTypes=gpu
KillWait=1
$(hpcsched-node -C) Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES
CONF
echo 'Name=gpu File=/dev/gpu[0-1]' >cluster/gres.conf
eval "$(hpcsched up --dir /tmp/cluster)"
echo "Linux $(uname -r), controllers: $(cat /sys/fs/cgroup/cgroup.controllers)"
expect "the node enforces everything" 0 "$(grep -c 'not enforced' cluster/log/node.log)"

echo 'dd if=/dev/zero of=/dev/null bs="$1"M count=1 2>/dev/null' >fill
srun -Q -J within --mem=100 sh fill 50
eventually "a job within its memory completes" COMPLETED state within
srun -Q -J beyond --mem=100 sh fill 200 2>said
expect "srun fails beyond it" 1 "$(($? != 0))"
expect "and says why" 1 "$(grep -ci -m1 'out.of.memory' said)"
eventually "a job beyond its memory is OUT_OF_MEMORY" OUT_OF_MEMORY state beyond
sbatch -Q -J script --mem=100 -o /dev/null --wrap 'sh fill 200'
eventually "so is a batch script" OUT_OF_MEMORY state script
sbatch -Q --wait --mem=400 -o steps --wrap 'srun --mem=50 sh fill 200 2>/dev/null || echo refused; srun sh fill 200 && echo allowed'
expect "a step has its own, lower limit" "refused allowed" "$(xargs <steps)"

echo 'for i in 0 1; do head -c1 /dev/gpu$i >/dev/null 2>&1 && echo gpu$i; done; echo "seen=${CUDA_VISIBLE_DEVICES-}"' >gpus
expect "a job without GPUs opens none" "seen=" "$(srun -Q sh gpus | xargs)"
expect "a job with both opens both" "gpu0 gpu1 seen=0,1" "$(srun -Q --gpus=2 sh gpus | xargs)"
sbatch -Q -J holder --gpus=1 -o holder --wrap 'sh gpus; exec sleep 600'
eventually "a job with one opens its own" "gpu0 seen=0" sh -c 'xargs <holder'
expect "another user's job opens the other, as its first" "gpu1 seen=0" "$(su guest -c "$(command -v srun) -Q --gpus=1 sh gpus" | xargs)"
expect "a task cannot widen its CPU set" 1 \
  "$(srun -Q -c1 sh -c 'taskset -p 3 $$ >/dev/null; awk "/Cpus_allowed_list/ { print \$2 }" /proc/self/status')"
scancel -n holder
sbatch -Q --wait --gpus=2 -o part --wrap 'srun --gpus=1 sh gpus'
expect "a step opens only its part of the job's" "gpu0 seen=0" "$(xargs <part)"

srun -Q sh -c '(setsid sh -c "trap \"\" TERM; : >hidden; exec sleep 601" >/dev/null 2>&1 &); until [ -e hidden ]; do sleep 0.1; done'
eventually "a process that left its session ends with the job" 0 sh -c 'grep -l "60[1]" /proc/[0-9]*/cmdline 2>/dev/null | wc -l'
eventually "no job's cgroup is left" 0 step_cgroups
hpcsched down --dir /tmp/cluster
expect "nor the cluster's" 0 "$(find /sys/fs/cgroup -name 'hpcsched-*' | wc -l)"

if [ "$failures" = 0 ]; then echo 'every check held'; else cat cluster/log/*.log; fi
