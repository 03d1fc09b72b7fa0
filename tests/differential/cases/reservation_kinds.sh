# shellcheck shell=bash
# Reservations of cores, by features and for groups, their flags, and where their jobs run.
# cluster: --nodes 4 --cpus 4 --set SchedulerParameters=bf_interval=1,batch_sched_delay=0

fields() { scontrol show reservation r | tr -s ' \n' '\n' | grep -E "^($1)="; }
# After a refusal's first line, each system has its own hints.
edit() {
  scontrol "$1" ReservationName=r "${@:3}" >/dev/null 2>refusal || { sed -n 1p refusal; return 1; }
  fields "$2"
}
book() { edit create "$1" StartTime=now Duration=60 "${@:2}"; }
create() { book "$@" && scontrol delete ReservationName=r; }
each() {
  local words
  while read -ra words; do show "$@" "${words[@]}"; done
}
scontrol update 'NodeName=n[3-4]' AvailableFeatures=big ActiveFeatures=big

each create 'Nodes|NodeCnt|CoreCnt|TRES|Flags|Features' Users=root <<'END'
CoreCnt=2
CoreCnt=6
CoreCnt=40
CoreCnt=6 NodeCnt=2
CoreCnt=1,3 Nodes=n[2-3]
CoreCnt=5 Nodes=n1
CoreCnt=0
CoreCnt=1 Flags=REPLACE
TRES=cpu=3
NodeCnt=1 Features=big
NodeCnt=3 Features=big
NodeCnt=3 Features=big*1
NodeCnt=1 Features=nope
END

each create 'Flags|PartitionName' Users=root <<'END'
NodeCnt=1
NodeCnt=1 Flags=STATIC_ALLOC
Nodes=ALL
PartitionName=main
PartitionName=main Nodes=ALL Flags=PART_NODES
NodeCnt=1 Flags=MAGNETIC,FLEX,REPLACE,PURGE_COMP,NO_HOLD_JOBS_AFTER,IGNORE_JOBS,OVERLAP,DAILY
Nodes=n1 Flags=MAGNETIC,FLEX,PURGE_COMP=90,NO_HOLD_JOBS_AFTER,TIME_FLOAT,STATIC_ALLOC,MAINT
NodeCnt=1 Flags=REPLACE,REPLACE_DOWN
Nodes=n1 Flags=REPLACE_DOWN
NodeCnt=1 Flags=TIME_FLOAT,DAILY
END

each create 'Users|Groups' Nodes=n1 <<'END'
Groups=root,daemon
Groups=0
Groups=no-such-group
Groups=-root
Groups=root Users=root
END

show book Flags Users=root NodeCnt=1 Flags=MAGNETIC,FLEX,REPLACE,PURGE_COMP
each edit update 'Flags|Users|Groups' <<'END'
Flags-=MAGNETIC,FLEX,PURGE_COMP
Nodes=n2
Groups=root
Users= Groups=root
Groups+=daemon
Groups-=root
END
scontrol delete ReservationName=r

book Flags Users=root Nodes=n2 >/dev/null
each edit update 'Flags|NodeCnt' <<'END'
Flags+=REPLACE
Nodes=
END
scontrol delete ReservationName=r

# The reservation can go only when its job has.
where() {
  # shellcheck disable=SC2016
  srun -Q "$@" sh -c 'echo "$SLURMD_NODENAME ${SLURM_JOB_RESERVATION:-none}"' | sort
  local tries
  for ((tries = 0; tries < 300; tries++)); do
    scontrol delete ReservationName=r 2>/dev/null && return
    sleep 0.1
  done
}
book Flags Users=root Nodes=n2 Flags=MAGNETIC >/dev/null
show where -t 500
edit create Flags StartTime=now+30minutes Duration=60 Users=root Nodes=n2 Flags=FLEX >/dev/null
show where -t 500 --reservation=r
book Flags Users=root Nodes=n2 CoreCnt=2 >/dev/null
show sinfo -h -n n2 -o '%T %C'
show where -t 5 -w n2 -c 2
edit create Flags StartTime=now+10minutes Duration=60 Users=root Nodes=n1 Flags=TIME_FLOAT >/dev/null
show sbatch --reservation=r --wrap true
show where -t 11
