#!/usr/bin/env bash
# Hosts that are in no file register themselves with the cluster's key, and run steps together.
# shellcheck source=tests/multihost/hosts.bash
source "$(dirname "$0")/hosts.bash"
make_hosts ctl login d1 d2 d3 || exit
mkdir "$HOSTS_DIR"/{ctl,login,d1,d2,d3}/etc/slurm
shape=$(on d3 hpcsched-node -C | grep -oE '(SocketsPerBoard|CoresPerSocket|ThreadsPerCore)=[0-9]+' | xargs)
printf '%s\n' SlurmctldHost=ctl MaxNodeCount=4 "NodeName=slot1 $shape RealMemory=100 State=FUTURE" \
  'NodeSet=rented Feature=rented' 'PartitionName=main Nodes=ALL Default=YES' 'PartitionName=cloud Nodes=rented' \
  >"$HOSTS_DIR/ctl/etc/slurm/slurm.conf"
on ctl hpcsched keygen >/dev/null
on ctl systemctl start hpcsched-controller
for host in login d1 d2 d3; do
  cp -p "$HOSTS_DIR"/ctl/etc/slurm/{hpcsched.key,slurm.conf} "$HOSTS_DIR/$host/etc/slurm"
  # Nobody can look these hosts up.
  sed -i '/ d[1-3]$/d' "$HOSTS_DIR"/{ctl,$host}/etc/hosts
done
on login systemctl start hpcsched-node

# start HOST OPTION...
start() { on "$1" hpcsched-node --no-cgroups --pid-file "$PWD/$1.pid" "${@:2}" >>"$1.log" 2>&1 & }
has_pid_file() { if [[ -e $1.pid ]]; then echo yes; else echo no; fi; }
stop() {
  kill "$(<"$1.pid")"
  eventually "$1 stops" no has_pid_file "$1"
}
states() { user sinfo -h -N -p main -O nodelist,statecomplete:40 | xargs; }
rented=(-Z --conf 'CPUs=1 RealMemory=200 Feature=rented')

start d1 "${rented[@]}"
on ctl scontrol create NodeName=d2 CPUs=1 RealMemory=300 State=FUTURE
start d2 -Z
start d3 -F
eventually "all three serve" "d1 idle+dynamic_norm d2 idle+dynamic_norm slot1 idle+dynamic_future" states
expect_eq "with their definitions and addresses" "d1 200 10.7.0.3 d2 300 10.7.0.4 slot1 100 10.7.0.5" \
  "$(user sinfo -h -N -p main -o '%N %m %o' | xargs)"
expect_eq "a NodeSet" d1 "$(user sinfo -h -p cloud -o %N)"
expect_eq "a step from the login host" "d1 d2 d3" "$(user timeout 60 srun -Q -N3 hostname | sort | xargs)"
user timeout 60 sbatch -Q --wait -N3 -o batch.out --wrap 'srun hostname'
expect_eq "and from one of them" "d1 d2 d3" "$(sort batch.out | xargs)"

mkfifo -m 666 go
job=$(user sbatch --parsable -p cloud -o /dev/null --wrap 'touch started; cat go')
eventually "a job runs" started ls started
on ctl systemctl stop hpcsched-controller
stop d1
start d1 "${rented[@]}"
eventually "its daemon restarts without a controller" yes has_pid_file d1
on ctl systemctl start hpcsched-controller
check "the job goes on" timeout 60 sh -c ': >go'
eventually "to its end" COMPLETED user squeue -h -t all -j "$job" -o %T

check "a node is deleted" on ctl scontrol delete NodeName=d1
check "and one is FUTURE again" on ctl scontrol update NodeName=slot1 State=FUTURE
eventually "their daemons let them go" "" cat "$HOSTS_DIR"/d[13]/run/hpcsched/nodes
expect_eq "and they stay away" "d2 idle+dynamic_norm" "$(states)"
stop d1
expect_exit "a key that is not a node's" 1 'unknown key Featrue' on d1 timeout 60 hpcsched-node -Z --conf Featrue=x
expect_exit "too many" 1 'MaxNodeCount is 4' on d1 timeout 60 hpcsched-node -Z -N 'e[1-3]'
expect_exit "no such FUTURE node" 1 'no free FUTURE node' on d1 timeout 60 hpcsched-node -Fbig
start d1 "${rented[@]}"
eventually "a new start registers again" "d1 idle+dynamic_norm d2 idle+dynamic_norm" states
