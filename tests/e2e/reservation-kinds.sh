#!/usr/bin/env bash
# Reservations of cores and GPUs and their flags, in the views, the record, REST and whatif.
# cluster: --nodes 3 --cpus 4 --gpus 2 --accounting
source "$(dirname "$0")/lib.bash"
source "$(dirname "$0")/rest.bash"

me=$(id -un)
reserve() { scontrol create reservation StartTime=now Duration=60 "$@" >/dev/null; }
shown() { scontrol -d show reservation "$1" | tr -s ' \n' '\n' | grep -E "^($2)=" | xargs; }
submit() { sbatch -Q -o /dev/null -t 30 -J "$1" "${@:2}" --wrap "until [ -e end ]; do sleep 0.05; done"; }
running() { squeue -h -t R -S j -o '%j:%N:%v' | xargs; }

check "cores and a GPU" reserve ReservationName=lab Groups="$(id -gn)" Nodes=n1 TRES=cpu=2,gres/gpu=1
expect_eq "are shown" "CoreCnt=2 Parts=n1(cores:2,gpu:1) TRES=cpu=2,gres/gpu=1 Groups=$(id -gn)" \
  "$(shown lab 'CoreCnt|Parts|TRES|Groups')"
expect_eq "and on record" "cpu=2" "$(sacctmgr -nP show reservation Name=lab format=TRES)"
expect_match "with the change" 'CoreCnt=2 Gres=gpu:1' "$(sacctmgr -nP show transactions format=Info)"
submit a -w n1 --gres=gpu:2
submit b -w n1 --gres=gpu:1 -c 2
submit c --reservation=lab --gres=gpu:1 -c 2
submit d --reservation=lab
eventually "its job and another share the node" "b:n1:(null) c:n1:lab" running
expect_exit "why" 0 'within reservation lab' hpcsched why 4
starts() { hpcsched whatif --csv jobs.csv >/dev/null && awk -F, '$1 == "present" && $3 == "d" { print int($12 / 60 + 0.5) }' jobs.csv; }
expect_eq "whatif keeps a job within the cores" 30 "$(starts)"
scancel 1 4

check "a magnet" reserve ReservationName=course Users="$me" Nodes=n3 Flags=MAGNETIC,PURGE_COMP=10
submit e
eventually "draws a job in" "b:n1:(null) c:n1:lab e:n3:course" running
touch end
eventually "the jobs end" "" squeue -h
expect_eq "a replay has them all" "b c e" \
  "$(hpcsched whatif --history --csv jobs.csv >/dev/null && awk -F, '$1 == "present" { print $3 }' jobs.csv | sort | xargs)"
check "a short idle time" scontrol update ReservationName=course Flags=PURGE_COMP=0:01
names() { sinfo -h -T | awk '{ print $1 }' | xargs; }
eventually "ends it" lab names

check "more GPUs" scontrol update ReservationName=lab 'Nodes=n[1-2]' TRES=cpu=1,3,gres/gpu=3
expect_eq "are spread" "Parts=n1(cores:1,gpu:2),n2(cores:3,gpu:1)" "$(shown lab Parts)"
expect_exit "too many" 1 'Requested nodes are busy' reserve Users="$me" TRES=gres/gpu=4
expect_exit "an unknown type" 1 'no node can set aside gres/gpu:none' reserve Users="$me" TRES=gres/gpu:none=1
expect_exit "memory" 1 "TRES type 'mem' not supported" reserve Users="$me" Nodes=n3 TRES=mem=1
expect_exit "TIME_FLOAT later" 1 'Error parsing flags' scontrol update ReservationName=lab Flags+=TIME_FLOAT
scontrol delete ReservationName=lab

serve "unix:$PWD/rest"
token=$(token_of lifespan=3600)
accepted "REST" POST slurm/reservation "{\"name\": \"r\", \"start_time\": 4102444800, \"duration\": 60, \"node_count\": 1,
  \"groups\": [\"$(id -gn)\"], \"flags\": [\"FLEX\", \"REPLACE_DOWN\", \"NO_HOLD_JOBS_AFTER_END\"], \"purge_completed\": {\"time\": 90}}"
expect_eq "has the flags" '["FLEX","REPLACE_DOWN","PURGE_COMP","NO_HOLD_JOBS_AFTER_END",90]' \
  "$(got slurm/reservation/r '.reservations[0] | .flags + [.purge_completed.time.number]')"
accepted "a change" POST slurm/reservation "{\"name\": \"r\", \"groups\": [], \"users\": [\"$me\"], \"core_count\": 2,
  \"tres\": [{\"type\": \"gres\", \"name\": \"gpu\", \"count\": 1}], \"flags\": [\"NO_FLEX\", \"NO_REPLACE_DOWN\", \"NO_PURGE_COMP\"]}"
expect_eq "to a part of a node" "[\"$me\",\"\",2,\"cpu=2,gres/gpu=1\",\"NO_HOLD_JOBS_AFTER_END\"]" \
  "$(got slurm/reservation/r '.reservations[0] | [.users, .groups, .core_count, .tres] + .flags')"
