#!/usr/bin/env bash
# ResumeProgram makes hosts for a burst of jobs. One never boots, every job completes all the same,
# and SuspendProgram takes the hosts away again.
# shellcheck disable=SC2016 # The hosts expand these.
# shellcheck source=tests/multihost/hosts.bash
source "$(dirname "$0")/hosts.bash"
need flock jq

node_states() { user sinfo -h -N -o '%N:%t' | xargs; }
hosts_that_exist() { ip -o link show master switch | grep -o 'to-c[0-9]' | cut -c 4- | sort | xargs; }
called() { sed -n "s/^$1 //p" calls | sort -u | xargs; }

# The provider's side. The controller runs these on its own host, with few variables.
start_host() {
  [[ ! -e $HOSTS_DIR/$1.failed ]] || return 0
  local number
  echo "$1" >>addresses
  number=$((100 + $(wc -l <addresses)))
  make_host "$1" "$number" "$(<"$HOSTS_DIR/ctl/etc/hosts")" 9>&-
  on ctl scontrol update "NodeName=$1" "NodeAddr=10.7.0.$number"
  [[ $1 != c1 ]] || return 0 # It hangs before its daemon starts.
  mkdir "$HOSTS_DIR/$1/etc/slurm"
  cp -p "$HOSTS_DIR"/ctl/etc/slurm/{hpcsched.key,slurm.conf} "$HOSTS_DIR/$1/etc/slurm"
  on "$1" systemctl start hpcsched-node 9>&-
}
stop_host() {
  [[ -d $HOSTS_DIR/$1 ]] || return 0
  on "$1" systemctl stop hpcsched-node hpcsched-jobs
  kill "$(<"$HOSTS_DIR/$1/pid")"
  rm -rf "${HOSTS_DIR:?}/$1.off"
  mv "$HOSTS_DIR/$1" "$HOSTS_DIR/$1.off"
  ip link delete "to-$1" || true # It may have gone with the namespace.
}
give_up_host() {
  : >"$HOSTS_DIR/$1.failed"
  stop_host "$1"
}
{
  declare -p PATH HOSTS_DIR BUILD_DIR SOURCE_DIR TEST_CGROUP {A,T,UB}SAN_OPTIONS HWLOC_PLUGINS_BLACKLIST
  declare -f make_host start_host stop_host give_up_host
  echo 'unset SLURM_CONF; exec 9>provider.lock; flock 9'
  echo 'for host in $(on ctl scontrol show hostnames "$2"); do echo "$1 $host" >>calls; "$1" "$host"; done'
} >provider
for action in start_host stop_host give_up_host; do
  cat >"$action" <<END
#!/bin/sh
[ -z "\$SLURM_RESUME_FILE" ] || cat "\$SLURM_RESUME_FILE" >>$PWD/resume.json
exec nsenter --net --mount --uts --target $$ --wdns=$PWD bash provider $action "\$1" >>$PWD/provider.log 2>&1
END
  chmod +x "$action"
done
show_provider_after_failure() { grep -q failed "$e2e_root/tally" && cat "$e2e_root/work/provider.log"; }
at_exit show_provider_after_failure

make_hosts ctl login || exit
mkdir "$HOSTS_DIR"/{ctl,login}/etc/slurm
# Only the node that fails has a short timeout, so a slow machine cannot make another fail.
cat >"$HOSTS_DIR/ctl/etc/slurm/slurm.conf" <<END
SlurmctldHost=ctl
ResumeProgram=$PWD/start_host
SuspendProgram=$PWD/stop_host
ResumeFailProgram=$PWD/give_up_host
SuspendTime=2
SuspendTimeout=2
ResumeTimeout=300
NodeName=c[1-4] CPUs=1 RealMemory=500 State=CLOUD
PartitionName=spot Nodes=c1 ResumeTimeout=4
PartitionName=main Nodes=c[2-4] Default=YES
END
on ctl hpcsched keygen >/dev/null
on ctl systemctl start hpcsched-controller
cp -p "$HOSTS_DIR"/ctl/etc/slurm/{hpcsched.key,slurm.conf} "$HOSTS_DIR/login/etc/slurm"
on login systemctl start hpcsched-node
eventually "the nodes are off" "c1:idle~ c2:idle~ c3:idle~ c4:idle~" node_states
expect_eq "and have no hosts" "" "$(hosts_that_exist)"

burst=$(user sbatch --parsable --array=1-8 -p spot,main --no-requeue -o 'burst.%a' \
  --wrap 'hostname; until [ -e go ]; do sleep 0.1; done')
wide=$(user sbatch --parsable -N3 -o wide.out --wrap 'srun hostname | sort')
eventually "three hosts boot, and one does not" "c1:down~ c2:alloc c3:alloc c4:alloc" node_states
expect_eq "all were asked for" "c1 c2 c3 c4" "$(called start_host)"
expect_eq "with their jobs" true "$(jq -s 'map(.jobs | length) | add >= 4' resume.json)"
expect_eq "the failure's reason" "ResumeTimeout reached" "$(user sinfo -h -n c1 -p spot -o %E)"
eventually "ResumeFailProgram hears of it" c1 called give_up_host
eventually "and takes its host away" "c2 c3 c4" hosts_that_exist
expect_match "a node has the address that it was given" 'NodeAddr=10\.7\.0\.10[1-4] ' "$(user scontrol show node c3)"

: >go
outcomes() { user sacct -n -X -P -D -j "$burst,$wide" -o State | sort | uniq -c | xargs; }
eventually "every job completes, in one run" "9 COMPLETED" outcomes
expect_eq "on the hosts that booted" "c2 c3 c4" "$(sort -u burst.* | xargs)"
expect_eq "which reach each other" "c2 c3 c4" "$(xargs <wide.out)"

eventually "the hosts go down again" "" hosts_that_exist
eventually "and their nodes are off" "c1:down~ c2:idle~ c3:idle~ c4:idle~" node_states
expect_eq "srun waits for a new host, at another address" c3 "$(user timeout 120 srun -Q -w c3 hostname)"
eventually "which goes too" "" hosts_that_exist
