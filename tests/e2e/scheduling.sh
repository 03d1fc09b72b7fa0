#!/usr/bin/env bash
# Priorities, reservations, preemption and the choice of a policy, on a live cluster.
# cluster: --nodes 2 --cpus 2 --set PriorityType=priority/multifactor --set PriorityWeightJobSize=1000 --set PreemptType=preempt/partition_prio --set KillWait=1 --set PreemptMode=CANCEL --set 'PartitionName=pause Nodes=ALL PreemptMode=SUSPEND' --set 'PartitionName=grace Nodes=ALL GraceTime=2' --set 'PartitionName=urgent Nodes=ALL PriorityTier=9'
source "$(dirname "$0")/lib.bash"

submit() { sbatch --parsable -o /dev/null --mem 10 "$@" --wrap 'sleep 600'; }
show() { squeue -h -j "$1" -o "$2"; }
clear_queue() { scancel --me && eventually "the queue empties" '' squeue -h -o %i; }

holder=$(submit -N2 --exclusive -t 60)
small=$(submit -N1 --exclusive -t 60)
nice=$(submit -N2 --exclusive -t 60 --nice=900)
large=$(submit -N2 --exclusive -t 60)
eventually "size raises a priority and nice lowers it" "$large $small $nice" \
  bash -c 'squeue -h -t pending -S -p -o %i | xargs'
scancel "$holder"
eventually "the highest goes next" RUNNING job_state "$large"
clear_queue

check "a maintenance" scontrol create reservation ReservationName=fix StartTime=now+30minutes \
  Duration=60 Nodes=ALL Users=root Flags=MAINT,DAILY
long=$(submit -t 60)
eventually "a long job waits for its end" \
  "$(scontrol show reservation fix | grep -o 'EndTime=[^ ]*' | cut -d= -f2)" show "$long" %S
eventually "a short job runs before it" RUNNING job_state "$(submit -t 20)"
scontrol delete ReservationName=fix
eventually "without it the long job runs" RUNNING job_state "$long"
clear_queue

check "a reservation for a user" scontrol create reservation ReservationName=mine StartTime=now \
  Duration=60 Nodes=n1 Users="$(id -un)"
expect_eq "other jobs keep out" n2 "$(srun -Q -t 5 printenv SLURMD_NODENAME)"
expect_eq "its jobs go in" n1 "$(srun -Q -t 5 --reservation mine printenv SLURMD_NODENAME)"
eventually "it is deleted once they are gone" '' scontrol delete ReservationName=mine

late=$(submit -t 1 --begin now+1)
eventually "a begin time needs no other event" RUNNING job_state "$late"
clear_queue

paused=$(submit -p pause -N2 -n4 -t 60)
eventually "the job to suspend runs" RUNNING job_state "$paused"
expect_eq "it is suspended while an urgent one runs" SUSPENDED \
  "$(srun -Q -p urgent --mem 10 -t 5 squeue -h -j "$paused" -o %T)"
eventually "and resumed" RUNNING job_state "$paused"
clear_queue

printf '%s\n' '#!/bin/sh' "srun -n1 -N1 sh -c 'trap \"touch warned\" TERM; touch ready; while :; do sleep 0.1; done'" >patient
victim=$(sbatch --parsable -o /dev/null -p grace -N2 --exclusive -t 60 patient)
eventually "the victim is ready" ready ls ready
began=$SECONDS
check "an urgent job runs" srun -Q -p urgent -t 5 true
check "after the grace time" test $((SECONDS - began)) -ge 2
check "which began with SIGTERM" test -e warned
eventually "the victim's state" PREEMPTED job_state "$victim"

echo SchedulerType=sched/builtin >>"$SLURM_CONF"
check "reconfigure" scontrol reconfigure
submit --exclusive -t 60 >/dev/null
submit -N2 --exclusive -t 60 >/dev/null
short=$(submit -t 5)
eventually "first come first served does not backfill" Priority show "$short" %r
echo SchedulerType=sched/adaptive >>"$SLURM_CONF"
check "reconfigure" scontrol reconfigure
eventually "a policy that is chosen by name does" RUNNING job_state "$short"
clear_queue
