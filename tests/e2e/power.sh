#!/usr/bin/env bash
# ResumeProgram starts the daemons of cloud nodes for jobs, one of them fails to come up, and
# SuspendProgram stops the others again.
# cluster: --nodes 1
# shellcheck disable=SC2016 # The programs expand their own variables.
source "$(dirname "$0")/lib.bash"
need python3

program() {
  printf '#!/bin/bash\ncd "%s"\nexport PATH=%q\necho "$1" >>%s.log\n%s\n' "$PWD" "$PATH:$BUILD_DIR/bin" "$1" "$2" >"$1"
  chmod +x "$1" && : >"$1.log"
}
program resume 'cp "$SLURM_RESUME_FILE" "$1.json"
for node in $(scontrol show hostnames "$1"); do
  [[ $node == c1 ]] && continue
  scontrol update NodeName="$node" NodeAddr=127.0.0.9 NodeHostname="vm-$node" InstanceId=i-7
  hpcsched-node --nodes "$node" --pid-file "$PWD/$node.pid" &
done'
program suspend 'for node in $(scontrol show hostnames "$1"); do
  [[ -s $node.pid ]] && kill "$(<"$node.pid")" && rm -f "$node.pid"
done'
program failed ''
at_exit ./suspend c2
dir=$PWD/cluster
at_exit hpcsched down --dir "$dir"
eval "$(hpcsched up --dir "$dir" --nodes 1 --cpus 2 --set "ResumeProgram=$PWD/resume" \
  --set "SuspendProgram=$PWD/suspend" --set "ResumeFailProgram=$PWD/failed" \
  --set SuspendTimeout=1 --set ResumeTimeout=600 --set SlurmdSpoolDir=spool-%n \
  --set 'NodeName=c[1-2] CPUs=2 RealMemory=4000 State=CLOUD' \
  --set 'PartitionName=cloud Nodes=c[1-2] SuspendTime=600')"
expect_exit "a second daemon is refused" 1 'another node daemon is using .*/sockets' \
  timeout "${PATIENCE:-60}" "$BUILD_DIR/bin/hpcsched-node" --nodes c2
expect_eq "and the first keeps its socket" n1 "$(srun -Q -w n1 printenv SLURMD_NODENAME)"
eventually "the queue is empty" '' squeue -h
# So this one makes room for the cloud nodes' daemons.
daemon=$(<"$dir/node.pid")
kill "$daemon"
open_files() { ls "/proc/$daemon/fd" 2>/dev/null; }
eventually "the first daemon ends" '' open_files

state() { sinfo -h -p cloud -n "$1" -o %t; }
shown() { scontrol show node "$1" | grep -oE " ($2)=[^ ]*" | xargs; }
expect_eq "cloud nodes begin powered down" 'idle~' "$(state c1,c2)"
expect_eq "in scontrol too" State=IDLE+CLOUD+POWERED_DOWN "$(shown c1 State)"
expect_eq "and sinfo selects them" 'c[1-2]' "$(sinfo -h -p cloud -t powered_down -o %N)"
planned_down() { sreport -nP cluster utilization start=now-3600 end=now -t seconds format=PlannedDown | grep -c '^[1-9]'; }
eventually "their time is planned down" 1 planned_down

job=$(sbatch --parsable -p cloud --exclusive --no-requeue -o out --wrap 'srun printenv SLURMD_NODENAME')
eventually "the job has a node that boots" 'alloc#' state c1
expect_eq "it is configuring" CONFIGURING "$(job_state "$job")"
expect_match "why names the node" 'Powering up: c1' "$(hpcsched why "$job")"
resumed() {
  python3 -c 'import json; f = json.load(open("c1.json"))
print(f["all_nodes_resume"], *(f["jobs"][0][k] for k in ("job_id", "nodes_resume", "oversubscribe")))'
}
eventually "SLURM_RESUME_FILE names the job" "c1 $job c1 NO" resumed

check "a partition shortens its timeout" scontrol create PartitionName=short Nodes=c1 ResumeTimeout=0
eventually "the node is given up" 'down~' state c1
expect_eq "as cloud stacks expect it" State=DOWN+CLOUD+POWERED_DOWN+NOT_RESPONDING "$(shown c1 State)"
eventually "ResumeFailProgram hears of it" c1 head -n 1 failed.log
eventually "the job runs on the other" COMPLETED job_state "$job"
expect_eq "there" c2 "$(cat out)"
expect_match "without a restart" 'Restarts=0' "$(scontrol show job "$job")"
expect_eq "the node has its address" 'NodeAddr=127.0.0.9 NodeHostName=vm-c2 InstanceId=i-7' \
  "$(shown c2 'NodeAddr|NodeHostName|InstanceId')"

check "a node is excluded" scontrol update SuspendExcNodes+=c1
expect_match "as the configuration shows" 'SuspendExcNodes += c1' "$(scontrol show config)"
expect_exit "an unknown node is not" 1 'there is no node c9' scontrol update SuspendExcNodes+=c9
check "idleness counts for less" scontrol update PartitionName=cloud SuspendTime=0
eventually "the idle node goes down" 'idle~' state c2
expect_eq "by SuspendProgram" c2 "$(cat suspend.log)"
expect_eq "and loses its address" NodeAddr=c2 "$(shown c2 NodeAddr)"
check "and for more again" scontrol update PartitionName=cloud SuspendTime=600

expect_eq "srun waits for a boot" c2 "$(timeout "${PATIENCE:-60}" srun -Q -p cloud printenv SLURMD_NODENAME)"
check "power down" scontrol power down asap c2 Reason=night
eventually "it is down" 'idle~' state c2
expect_eq "for that reason" night "$(sinfo -h -p cloud -n c2 -o %E)"
expect_exit "only down has manners" 1 "goes only with 'power down'" scontrol power up force c2
check "power up" scontrol update NodeName=c2 State=POWER_UP
eventually "it is up" idle state c2
