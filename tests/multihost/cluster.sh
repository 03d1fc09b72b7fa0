#!/usr/bin/env bash
# A cluster of several hosts, set up by the administrator's guide, keeps its promises through faults.
# shellcheck source=tests/multihost/hosts.bash
source "$(dirname "$0")/hosts.bash"
# shellcheck source=tests/support/postgres.bash
source "$SOURCE_DIR/tests/support/postgres.bash"
has_postgres || skip "PostgreSQL is not installed"
need mpicc.mpich mpicc.openmpi openssl curl jq

stage() { echo "== $1 (at $SECONDS s)"; }
node_states() { user sinfo -h -N -p main -o '%N:%t' | xargs; }
state_of() { user squeue -h -t all -j "$1" -o %T; }
lines_in() { cat "$@" 2>/dev/null | wc -l; }
# configure SED_SCRIPT: on both controllers, as the guide asks.
configure() {
  sed -i -E "$1" "$HOSTS_DIR"/ctl[12]/etc/slurm/slurm.conf
  check "reconfigure with $1" on login scontrol reconfigure
}

stage "Setting up"
make_hosts ctl1 ctl2 db login n1 n2 n3 || exit
follow "Describe the cluster"
cat >>"$HOSTS_DIR/ctl1/etc/slurm/slurm.conf" <<END
AuthType=auth/munge
StateSaveLocation = /var/spool/slurmctld
slurmdspooldir=/var/spool/slurmd
SlurmctldPidFile=/run/slurm/slurmctld.pid
SlurmdPidFile=/run/slurm/slurmd.pid
SlurmdPort=7818
END
follow "Move from Slurm"
follow "Start it"
eventually "every node serves" "n1:idle n2:idle n3:idle" node_states
expect_eq "Slurm's folders are left alone" "" "$(find "$HOSTS_DIR"/*/spool -name 'slurm*')"
follow "Change the configuration"
expect_eq "the new partition" 30:00 "$(user sinfo -h -p short -o %l)"

stage "An ordinary user's jobs"
job=$(user sbatch --parsable --wait -N3 -o batch.out --wrap 'id -un; srun hostname | sort')
expect_eq "a batch job, as its user" "nobody n1 n2 n3" "$(xargs <batch.out)"
expect_eq "its owner" "nobody nogroup" "$(user squeue -h -t all -j "$job" -o '%u %g')"
expect_exit "no more than a user" 1 "(Invalid user id|[Pp]ermission denied)" \
  user scontrol update nodename=n1 state=drain reason=mine
expect_eq "tasks know the login host's address" login \
  "$(user srun -w n2 sh -c 'getent hosts "$SLURM_LAUNCH_NODE_IPADDR"' | awk '{ print $2 }')"
expect_eq "a heterogeneous step" "0: a n1 1: b n2 2: b n3" "$(user srun -l -w n1 sh -c 'echo a $(hostname)' : \
  -N2 -w 'n[2-3]' sh -c 'echo b $(hostname)' | sort | xargs)"
for mpi in mpich:pmi2 openmpi:pmix; do
  "mpicc.${mpi%:*}" -o world "$SOURCE_DIR/tests/multihost/world.c"
  # Hosts that share a kernel must not try each other's memory. MPICH 4.0 over TCP sometimes
  # deadlocks in MPI_Finalize, after the answer (pmodels/mpich pull request 6596).
  expect_eq "$mpi" "size 3 sum 3" "$(user UCX_TLS=tcp,self OMPI_MCA_btl=tcp,self OMPI_MCA_pml=ob1 \
    timeout 30 srun -N3 "--mpi=${mpi#*:}" ./world)"
done
head -c 20M /dev/urandom >data
expect_eq "input and output arrive whole" "$(cksum <data)" "$(user srun -u -w n3 cat <data | cksum)"
user salloc -Q -N3 sbcast data "$PWD/copy"
check "sbcast" cmp data copy

stage "The login shell of a script's node"
mkdir -p "$HOSTS_DIR/n2/etc/profile.d"
echo "export SITE=n2; : >$PWD/logging-in; until [ -e $PWD/log-in ]; do sleep 0.1; done" >"$HOSTS_DIR/n2/etc/profile.d/site.sh"
with_login() { on login sbatch --parsable -w n2 --export=NONE --get-user-env=300 -o login.out --wrap "$1"; }
job=$(with_login 'sleep 300')
eventually "it runs" logging-in ls logging-in
on login scontrol notify "$job" early
on login scancel --batch --signal=USR1 "$job"
: >log-in
eventually "a signal meanwhile reaches the script" FAILED state_of "$job"
check "and a message its file" grep -q early login.out
job=$(with_login 'echo $SITE')
eventually "the script has its variables" n2 cat login.out
eventually "and ends" COMPLETED state_of "$job"
rm "$HOSTS_DIR/n2/etc/profile.d/site.sh"

stage "A token, through the forwarder"
on login slurmrestd "unix:$PWD/rest" 2>rest.log &
restd=$!
eventually "slurmrestd listens" 1 grep -c listening rest.log
rest() { curl -s -m 60 --unix-socket rest -H "X-SLURM-USER-TOKEN: $1" -o answer -w '%{http_code}' "http://localhost/slurm/v0.0.44/$2"; }
token=$(on login scontrol token username=daemon | cut -d= -f2)
expect_eq "its user, and no more" '200 daemon 403 401' \
  "$(rest "$token" ping) $(jq -r .meta.client.user answer) $(rest "$token" reconfigure) $(rest "${token}A" ping)"
expect_eq "its key is derived from the cluster's" "" "$(find "$HOSTS_DIR" -name jwt_hs256.key)"
kill "$restd"
check "it ends well" wait "$restd"

stage "Callers without the key"
on ctl2 mkdir -p /etc/slurm
on ctl2 sh -c 'echo SlurmctldHost=ctl1 >/etc/slurm/slurm.conf; hpcsched keygen >/dev/null'
on ctl2 timeout 1 hpcsched-node 2>wrong-key.log
expect_match "the stranger is told" "ctl1.*it has another key" "$(<wrong-key.log)"
check "it has no configuration" on ctl2 test ! -e /run/hpcsched/conf/slurm.conf
eventually "a wrong key is logged" yes in_journal ctl1 controller "10.7.0.2: it has another key"
for target in ctl1:6817:controller n1:7818:node; do
  IFS=: read -r host port unit <<<"$target"
  expect_exit "no key at $host" 1 "alert" user openssl s_client -quiet -connect "$host:$port"
  eventually "that is logged" yes in_journal "$host" "$unit" "10.7.0.4: it showed no key"
done
expect_exit "a made-up key for a step" 1 "alert" user openssl s_client -quiet -connect n1:7818 \
  -psk "$(printf '%064d' 1)" -psk_identity "join 0 1 0 0 n1"
eventually "that is logged" yes in_journal n1 node "10.7.0.4: it has another key"
expect_match "a command cannot end its forwarding and introduce another" "is for daemons" "$(user python3 -c '
import socket
forwarder = socket.socket(socket.AF_UNIX)
forwarder.connect("/run/hpcsched/forwarder")
forwarder.send(bytes([0, 0, 0, 0, 14, 0, 1, 0xC5]))
print(forwarder.recv(999))')"
on ctl2 chmod 640 /etc/slurm/hpcsched.key
for daemon in controller node; do
  expect_exit "$daemon refuses a readable key" 1 "mode 0640" on ctl2 "hpcsched-$daemon"
done

stage "One copy of the configuration"
echo SlurmctldHost=ctl1 >"$HOSTS_DIR/n3/etc/slurm/slurm.conf"
printf '#!/bin/sh\necho export SITE=yes\n' >task-prolog
chmod 755 task-prolog
configure "\$a TaskProlog=$PWD/task-prolog\nTreeWidth=2"
expect_eq "the next step has it" "yes yes yes" "$(user srun -N3 printenv SITE | xargs)"
copy=/run/hpcsched/conf/cgroup.conf
for host in ctl1 ctl2; do echo '# Nothing is constrained.' >"$HOSTS_DIR/$host/etc/slurm/cgroup.conf"; done
configure ''
eventually "a cgroup.conf reaches the nodes, even an empty one" "$copy" on n3 ls "$copy"
rm "$HOSTS_DIR"/ctl[12]/etc/slurm/cgroup.conf
configure ''
eventually "and so does its removal" "" on n3 find "${copy%/*}" -name cgroup.conf
configure '/^NodeName=n2/s/$/ RealMemory=99999999 TmpDisk=999999999/'
eventually "a node with less than it claims" "n1:idle n2:drain n3:idle" node_states
expect_match "has the numbers" '^Low RealMemory \([0-9]+ < 99999999\), Low TmpDisk \([0-9]+ < 999999999\)$' \
  "$(user sinfo -h -n n2 -p main -o %E)"
configure 's/ RealMemory=99999999.*//'
check "resume" on login scontrol update nodename=n2 state=resume

stage "A dead relay"
cut_off n1 "tcp dport 7818"
user srun -N3 hostname >relayed.out &
launch=$!
eventually "the node behind it starts" "n2 n3" sh -c 'sort relayed.out | xargs'
mend n1
check "the step ends well once it is back" wait "$launch"
cut_off n1 "tcp dport 7818"
on n1 nft add rule inet cut in tcp dport 7818 drop
expect_eq "a step on srun's own host needs no port" n1 "$(as_user n1 srun -w n1 hostname)"
mend n1
expect_eq "with every task once" "n1 n2 n3" "$(sort relayed.out | xargs)"

stage "Restarts"
# This step runs through all that follows, and so does a stream of submissions.
mkfifo pulse
exec {pulse}<>pulse
user srun -N3 -u -J witness sh -c 'echo >>started; exec cat' <pulse >echoes {pulse}>&- &
witness=$!
pulses=0
witness_answers() {
  echo "$1" >&"$pulse"
  eventually "the running step goes on after $1" $((3 * ++pulses)) lines_in echoes
}
witness_answers "its launch"
step=$(user squeue -h -s -n witness -o %i)
expect_eq "sstat asks every node" "n1 n2 n3" "$(user sstat -n -P -i -j "$step" -o nodelist | cut -d"|" -f2 | sort | xargs)"
expect_match "sattach" "its launch" "$(user timeout 1 sattach "$step" </dev/null)"
expect_exit "not for another user" 1 "belongs to another user" \
  on login setpriv --reuid daemon --regid daemon --clear-groups sattach "$step"
if [[ $TEST_CGROUP ]]; then
  expect_match "jobs are in the delegated cgroup" /n1/hpcsched-jobs.service/hpcsched- \
    "$(user srun --overlap --jobid "${step%.*}" -N1 -w n1 cat /proc/self/cgroup)"
fi
follow "Upgrade"
witness_answers "an upgrade"
on login systemctl stop hpcsched-node
cut_off login
echo "in the dark" >&"$pulse"
pulses=$((pulses + 1))
sleep 6 # Longer than a job outlives an srun that is known to be gone.
mend login
on login systemctl start hpcsched-node
witness_answers "its login host was cut off"

stage "Adding a standby"
start_postgres "$e2e_root/db" db on db || exit
at_exit stop_postgres "$e2e_root/db"
postgres_sql "$e2e_root/db" 'CREATE DATABASE hpcsched'
follow "Add a standby"
both_up=$'Slurmctld(primary) at ctl1 is UP\nSlurmctld(backup) at ctl2 is UP'
eventually "both answer" "$both_up" user scontrol ping
witness_answers "the move to PostgreSQL"

user bash -c 'for ((n = 0; ; ++n)); do
  [[ -e enough ]] && exit
  sbatch --parsable -H -J "stream$n" -o /dev/null --wrap "echo $n >>ran" >>acknowledged || exit
  sleep 0.1
done' {pulse}>&- &
stream=$!

leader=ctl1 standby=ctl2
last_leader() { journal login node | grep -o 'ctl[12] at [^ ]*: it leads' | tail -n 1 | cut -d' ' -f1; }
# through FAULT COMMAND...: the standby takes over from a leader that the command has struck.
through() {
  local began=${EPOCHREALTIME/./} waited
  "${@:2}"
  check "a request during $1" user squeue -h -n none
  waited=$(((${EPOCHREALTIME/./} - began) / 1000))
  echo "   served again $waited ms after $1"
  check "a new step after $1" user srun --overlap --jobid "${step%.*}" -N3 true
  expect_match "the standby leads" "$standby at [^ ]*: it leads" "$(journal login node | grep leads | tail -n 1)"
  check "commands work on the former leader's host" test "$1" = "a partition" -o -n "$(on "$leader" timeout 5 sinfo -h)"
  witness_answers "$1"
  read -r leader standby <<<"$standby $leader"
}

stage "Killing the leader"
through "a kill" on "$leader" systemctl kill --signal=KILL hpcsched-controller
on "$standby" systemctl start hpcsched-controller
eventually "both answer" "$both_up" user scontrol ping

stage "Handing the lead over"
on ctl2 systemctl stop hpcsched-controller
eventually "the primary leads again" ctl1 last_leader
on login slurmrestd "unix:$PWD/rest" 2>rest.log &
restd=$!
token=$(on login scontrol token | cut -d= -f2)
pinged() { rest "$token" ping >/dev/null && jq -r '.pings[] | .hostname, .pinged' answer | xargs; }
eventually "slurmrestd lists both" "ctl1 UP ctl2 DOWN" pinged
kill "$restd"
check "it ends well" wait "$restd"
on ctl2 systemctl start hpcsched-controller
eventually "both answer" "$both_up" user scontrol ping
expect_exit "a user may not" 1 'Invalid user id' user scontrol takeover
check "scontrol takeover" on login scontrol takeover
eventually "the backup leads" ctl2 last_leader
eventually "and the primary stands by" "$both_up" user scontrol ping
eventually "sacctmgr names the leader" "slurmdbd(primary) at ctl2 is UP" user sacctmgr ping

stage "Freezing the leader"
through "a freeze" on "$leader" systemctl kill --signal=STOP hpcsched-controller
on "$standby" systemctl kill --signal=CONT hpcsched-controller
eventually "the thawed one stands by" "$both_up" user scontrol ping

stage "Cutting the leader off"
through "a partition" cut_off "$leader"
mend "$standby"
eventually "the returned one stands by" "$both_up" user scontrol ping

stage "Stopping PostgreSQL"
stop_postgres "$e2e_root/db"
eventually "nobody leads" 1 sh -c 'on login scontrol ping >/dev/null 2>&1; echo $?'
before=$(lines_in acknowledged)
check "a node daemon restarts with no leader" on n1 systemctl restart hpcsched-node
eventually "and has its step again" 1 sh -c "on n1 scontrol listpids $step 2>&1 | grep -c -m 1 ' ${step%.*} '"
witness_answers "the database's end"
check "nothing is acknowledged without it" test "$(lines_in acknowledged)" -le $((before + 1))
start_postgres "$e2e_root/db" db on db {pulse}>&-
check "requests are served again" user squeue -h -n none
touch enough
check "no submission failed" wait "$stream"
witness_answers "the database's return"
exec {pulse}>&-
check "the step ends well" wait "$witness"
expect_eq "it was launched once" 3 "$(lines_in started)"

expect_eq "no acknowledged job is lost or doubled" "$(sort -n acknowledged)" "$(user squeue -h -t pd -o %i | sort -n)"
check "release" user scontrol release "$(paste -sd, acknowledged)"
eventually "they all end" "" user squeue -h
expect_eq "each ran once" "$(seq 0 $(($(lines_in acknowledged) - 1)))" "$(sort -n ran)"

stage "Cutting a node off"
configure '$a SlurmdTimeout=5\nKillWait=1'
# A run holds the lock for as long as it lives, so a second that overlaps it fails.
runner='exec 9>>runs; flock -n 9 || exit 1; echo $$ >&9; [ "$SLURM_RESTART_COUNT" ] || exec sleep 600'
job=$(user sbatch --parsable -x n1,n2 -o /dev/null --wrap "$runner")
eventually "the job starts" 1 lines_in runs
cut_off n3
eventually "the node is down" "n1:idle n2:idle n3:down*" node_states
eventually "its job waits again" PENDING state_of "$job"
check "it may run elsewhere" on login scontrol update "jobid=$job" ExcNodeList=
eventually "it does so while the node is still away, once its old run is gone" COMPLETED state_of "$job"
mend n3
eventually "every node serves" "n1:idle n2:idle n3:idle" node_states

stage "Cutting the controllers off"
rm runs
job=$(user sbatch --parsable -o /dev/null --wrap "$runner")
eventually "the job starts" 1 lines_in runs
for host in ctl1 ctl2; do cut_off $host 'tcp dport { 6817, 7818 }'; done
sleep 15 # Nothing is to happen, for three times SlurmdTimeout.
check "the job runs on" test -e "/proc/$(<runs)"
for host in ctl1 ctl2; do mend $host; done
eventually "every node is back" 0 sh -c "on login sinfo -h -o %t | grep -c '[*]'"
expect_eq "and the job is still in its first run" "RUNNING 1" "$(state_of "$job") $(lines_in runs)"
stage "Done"
