#!/usr/bin/env bash
# Mail, health checks and reboots reach the site's programs. Every one of them here is a stand-in
# that only writes to a file.
# cluster: --nodes 1
# shellcheck disable=SC2016 # The programs expand their own variables.
source "$(dirname "$0")/lib.bash"
need setsid

program() { printf '#!/bin/sh\ncd "%s"\n%s\n' "$PWD" "$2" >"$1" && chmod +x "$1" && : >"$1.log"; }
program mail 'printf "[%s]" "$@" "$SLURM_JOB_STATE" >>mail.log; echo >>mail.log'
program reboot 'echo "$SLURMD_NODENAME $*" >>reboot.log'
program health 'echo "$SLURMD_NODENAME" >>health.log'
dir=$PWD/cluster
at_exit hpcsched down --dir "$dir"
eval "$(hpcsched up --dir "$dir" --nodes 2 --cpus 2 --set "MailProg=$PWD/mail" \
  --set "RebootProgram=\"$PWD/reboot -r now\"" --set ResumeTimeout=600)"

letters() { sed -E 's/[0-9:]{8}/TIME/' mail.log; }
job=$(sbatch --parsable -J 'a $(name)' --mail-type=ALL --mail-user=someone -o /dev/null --wrap 'exit 3')
eventually "letters leave in order" "[-s][Slurm Job_id=$job Name=a \$(name) Began, Queued time TIME][someone][RUNNING]
[-s][Slurm Job_id=$job Name=a \$(name) Failed, Run time TIME, FAILED, ExitCode 3][someone][FAILED]" letters
expect_exit "a bad address is named" 0 "no mail will go to '-x'" \
  sbatch --mail-type=END --mail-user=-x -o /dev/null --wrap true
rm mail
job=$(sbatch --parsable --mail-type=BEGIN -o /dev/null --wrap true)
eventually "a failure of MailProg is logged" 1 grep -c "mail about job $job was not sent" "$dir/log/controller.log"

job=$(sbatch --parsable -w n1 -o /dev/null --wrap 'until [ -e go ]; do sleep 0.05; done')
eventually "a job runs" RUNNING job_state "$job"
printf '%s\n' "HealthCheckProgram=$PWD/health" HealthCheckInterval=600 HealthCheckNodeState=IDLE >>"$SLURM_CONF"
check "reconfigure" scontrol reconfigure
eventually "only the idle node is checked" n2 cat health.log

node() { sinfo -h -n n1 -o '%t %E'; }
check "ask for a reboot" scontrol reboot n1
expect_eq "the node works on" "mix@ reboot requested" "$(node)"
check "cancel it" scontrol cancel_reboot n1
expect_eq "nothing is left of it" "mix none" "$(node)"
expect_exit "no node is meant by default" 1 'Missing node list' scontrol reboot ASAP
check "ask for one soon" scontrol reboot ASAP reason=kernel n1
expect_eq "the node drains" "drng@ kernel" "$(node)"
expect_match "scontrol says so" 'State=MIXED\+DRAIN\+REBOOT_REQUESTED.*NextState=RESUME' "$(scontrol show node n1)"
waiting=$(sbatch --parsable -w n1 -o /dev/null --wrap true)
expect_eq "the program waits for the job" "" "$(<reboot.log)"
touch go
eventually "then it runs" "n1 -r now" cat reboot.log
expect_eq "the node is rebooting" "boot^ kernel : reboot issued" "$(node)"
check "reconfigure" scontrol reconfigure
expect_eq "its next job waits" PENDING "$(job_state "$waiting")"

kill "$(<"$dir/node.pid")"
eventually "the daemon ends" "" find "$dir" -name node.pid
expect_eq "the daemon reports a reboot" ready "$(setsid -f "$BUILD_DIR/bin/hpcsched-node" -b -f "$SLURM_CONF" \
  -N ALL --pid-file "$dir/node.pid" --ready-fd 3 3>&1 >>"$dir/log/node.log" 2>&1)"
eventually "the node is back in service" COMPLETED job_state "$waiting"
expect_eq "the program ran once" "n1 -r now" "$(<reboot.log)"

# Only the freezer of cgroup version 1 makes a process that SIGKILL does not end.
freezer=/sys/fs/cgroup/freezer/hpcsched-test.$$
mkdir "$freezer" 2>/dev/null || exit 0
thaw() { echo THAWED >"$freezer/freezer.state" && eventually "the process ends" "" cat "$freezer/cgroup.procs" && rmdir "$freezer"; }
at_exit thaw
program unkillable 'echo "$SLURMD_NODENAME $SLURM_JOB_ID" >>unkillable.log'
printf '%s\n' "UnkillableStepProgram=$PWD/unkillable" UnkillableStepTimeout=1 KillWait=0 >>"$SLURM_CONF"
check "reconfigure" scontrol reconfigure
job=$(sbatch --parsable -w n2 -o /dev/null --wrap "echo \$\$ >$freezer/cgroup.procs; exec sleep 300")
eventually "the job is in the freezer" 1 grep -c . "$freezer/cgroup.procs"
echo FROZEN >"$freezer/freezer.state"
eventually "and frozen" FROZEN cat "$freezer/freezer.state"
scancel "$job"
eventually "UnkillableStepProgram runs" "n2 $job" cat unkillable.log
expect_match "and the node drains" '^Kill task failed' "$(sinfo -h -n n2 -o %E)"
