#!/usr/bin/env bash
# A line whose loss would weaken a site's rules is an error at check-config, reconfigure and start.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"

site() {
  rm -rf site && mkdir site
  printf '%s\n' 'NodeName=c1 CPUs=8 RealMemory=100' 'PartitionName=main Nodes=ALL' "$@" >site/slurm.conf
}
# refused WHAT REGEX
refused() { expect_exit "$1" 1 "$2.*To go on without it, remove.*nodes 1" hpcsched check-config site/slurm.conf; }

while read -r line; do
  site "$line"
  refused "$line" 'slurm.conf:3: error: '
done <<'LINES'
PartitionName=staff Nodes=c1 AllowGroup=adm
PartitionName=staff Nodes=c1 AllowUsers=ada
PartitionName=staff Nodes=c1 MaxCPUsPerSocket=2
PartitionName=staff Nodes=c1 PreemptMode=NEVER
AllowGroups=adm
Hidden=YES
KillWiat=5
PrivateData=everything
AccountingStorageEnforce=limit
AccountingStorageEnforce=limits,wckeys
SchedulerParameters=bf_max_job_tset=5
JobSubmitPlugins=require_timelimit,budget
CliFilterPlugins=lua
JobContainerType=job_container/cncu
NamespaceType=namespace/linux
MCSPlugin=mcs/user
UsePAM=1
VSizeFactor=110
NodeNmae=c2 CPUs=2
DownNode=c1 Reason=broken
PartitionName=staff Nodes=c1 Groups=adm
JobSubmit=lua
ConstrainDevices=yes
TaskPlugin=task/affinity,task/cgrop
PreemptType=preempt/qso
PriorityType=priority/multifacter
JobAcctGatherParams=UsePss,OverMemoryKill
CommunicationParameters=NoInAddrAny
LINES

site JobContainerType=job_container/none MCSPlugin=mcs/none UsePAM=0 VSizeFactor=0 JobSubmitPlugins= \
  SwitchType=switch/none PrEpPlugins=script 'PartitionName=p Nodes=c1 MaxCPUsPerSocket=UNLIMITED ExclusiveTopo=NO'
check "rules that are switched off" hpcsched check-config --strict site/slurm.conf >/dev/null 2>&1

site JobAcctGatherParams=UsePss CommunicationParameters=EnableIPv6 TopologyPlugin=topology/3d_torus \
  TaskPlugin=affinity,task/cray_aries HealthCheckNodeState=START_ONLY
check "what states no rule" hpcsched check-config --strict site/slurm.conf >/dev/null 2>&1

site && echo ConstrainRAM=yes >site/cgroup.conf
refused "a key that is cut short" 'cgroup.conf:1: error: '

site && sed -i '1s/$/ Gres=gpu:1/' site/slurm.conf && echo 'Name=gup File=/dev/nvidia0' >site/gres.conf
refused "a misspelt resource" 'gres.conf:1: error: no node has gup; did you mean gpu'

site && mkdir site/spank.d
printf '%s\r\n' '# plugins' 'optional x11.so' 'include spank.d/*.conf' 'include plugstack.conf' >site/plugstack.conf
expect_exit "a missing plugin" 0 'plugstack.conf:2: warning: x11.so is not on this host' hpcsched check-config site/slurm.conf
echo 'required absent.so' >site/spank.d/pyxis.conf
expect_exit "a missing required plugin" 1 'absent.so: error: this required' hpcsched check-config site/slurm.conf
printf 'requried\tpyxis.so a=b\n' >site/spank.d/pyxis.conf
refused "a misspelt plugin line" 'pyxis.conf:1: error: a line is .required'
site "PlugStackConfig=$PWD/elsewhere" && echo 'required' >elsewhere
refused "PlugStackConfig" 'elsewhere:1: error: a line is'

site PrivateData=jobs && echo PrivateData=jobs,usage >site/slurmdbd.conf
refused "privacy that only slurmdbd.conf asks for" 'slurmdbd.conf:1: error: '
echo PrivateData=jobs,usage >>site/slurm.conf
check "and once slurm.conf does too" hpcsched check-config site/slurm.conf >/dev/null

cp "$SLURM_CONF" before
echo 'PartitionName=staff Nodes=n1 AllowGroup=adm' >>"$SLURM_CONF"
expect_exit "a reconfigure" 1 'slurm.conf:[0-9]+: unknown key AllowGroup; did you mean AllowGroups' scontrol reconfigure
expect_eq "changes nothing" main "$(sinfo -h -o %R)"
expect_exit "a start" 1 'unknown key AllowGroup' "$BUILD_DIR/bin/hpcsched-controller" -f "$SLURM_CONF"

printf '%s\n' Colour=red SuspendTime=60 | cat before - >"$SLURM_CONF"
expect_exit "other notes are shown" 0 'unknown key Colour.*SuspendTime has no effect' scontrol reconfigure
eventually "and logged" 1 grep -c 'SuspendTime has no effect' "${SLURM_CONF%/*}/log/controller.log"
expect_match "a likely mistake is shown each time" 'unknown key Colour$' "$(scontrol reconfigure 2>&1)"

printf '%s\n' ConstrainCores=yes AllowedRAMSpace=110 >"${SLURM_CONF%/*}/cgroup.conf"
scontrol reconfigure 2>/dev/null
expect_match "cgroup.conf is shown" \
  'Cgroup Support Configuration: AllowedRAMSpace = 110.0% .*ConstrainCores = yes ConstrainDevices = no .*MinRAMSpace = 30 MB' \
  "$(scontrol show config | xargs)"
scontrol write config written.conf >/dev/null
expect_eq "and not written into a slurm.conf" 0 "$(grep -c RAMSpace written.conf)"
