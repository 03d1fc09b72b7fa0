#!/usr/bin/env bash
# Dynamic nodes and their jobs outlast a takeover, with the store in PostgreSQL.
# shellcheck source=tests/multihost/hosts.bash
source "$(dirname "$0")/hosts.bash"
# shellcheck source=tests/support/postgres.bash
source "$SOURCE_DIR/tests/support/postgres.bash"
has_postgres || skip "PostgreSQL is not installed"
make_hosts ctl1 ctl2 db d1 d2 || exit
start_postgres "$e2e_root/db" db on db || exit
at_exit stop_postgres "$e2e_root/db"
postgres_sql "$e2e_root/db" 'CREATE DATABASE hpcsched'
mkdir "$HOSTS_DIR"/{ctl1,ctl2,d1,d2}/etc/slurm
printf '%s\n' SlurmctldHost=ctl1 SlurmctldHost=ctl2 StateSaveLocation=postgresql://hpcsched@db/hpcsched \
  MaxNodeCount=4 'PartitionName=main Nodes=ALL Default=YES' >"$HOSTS_DIR/ctl1/etc/slurm/slurm.conf"
on ctl1 hpcsched keygen >/dev/null
for host in ctl2 d1 d2; do cp -p "$HOSTS_DIR"/ctl1/etc/slurm/* "$HOSTS_DIR/$host/etc/slurm"; done
on ctl1 systemctl start hpcsched-controller
register() { on "$1" hpcsched-node --no-cgroups -Z --conf 'CPUs=1 RealMemory=200' >>"$1.log" 2>&1 & }
states() { on d1 timeout 60 sinfo -h -a -N -O nodelist,statecomplete:40 | xargs; }

register d1
eventually "a cluster without nodes gains one" "d1 idle+dynamic_norm" states
on ctl2 systemctl start hpcsched-controller
eventually "a standby waits" yes in_journal ctl2 controller 'standing by'
check "two are created" on d1 scontrol create 'NodeName=x[1-2]' State=FUTURE
check "and one is deleted" on d1 scontrol delete NodeName=x1
mkfifo -m 666 go
job=$(as_user d1 sbatch --parsable -o /dev/null --wrap 'echo begun >>started; cat go')
eventually "a job runs" started ls started

on ctl1 systemctl kill --signal=KILL hpcsched-controller
register d2
eventually "the standby has its node, and takes another" "d1 allocated+dynamic_norm d2 idle+dynamic_norm" states
expect_eq "and knows of the others" "d1 d2 x2" "$(on d1 scontrol -o -F show nodes | grep -oP '^NodeName=\K\S+' | xargs)"
check "the job goes on" timeout 60 sh -c ': >go'
eventually "to its end" COMPLETED on d1 squeue -h -t all -j "$job" -o %T
expect_eq "having begun once" begun "$(<started)"
expect_eq "a step on both" "d1 d2" "$(as_user d1 timeout 60 srun -Q -N2 hostname | sort | xargs)"

# Each host came back on the connection on which it heard of the new leader.
connections() { on "$1" ss -Htn state established dport = :6817 | wc -l; }
eventually "a host that forwards no command has one connection" 1 connections d2
echo 'PartitionName=later Nodes=ALL' >>"$HOSTS_DIR/ctl2/etc/slurm/slurm.conf"
check "a reconfigure" on d1 scontrol reconfigure
eventually "still brings it the files" 1 on d2 grep -c later /run/hpcsched/conf/slurm.conf
expect_eq "and it takes jobs" d2 "$(as_user d1 timeout 60 srun -Q -p later -w d2 hostname)"
