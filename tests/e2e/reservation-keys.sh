#!/usr/bin/env bash
# A reservation's nodes and licences can be asked for as TRES.
# cluster: --nodes 3 --set Licenses=solver:4
source "$(dirname "$0")/lib.bash"

reserve() { scontrol create reservation StartTime=now Duration=10 Users="$(id -un)" "$@"; }
holdings() { scontrol show reservation "$1" | grep -o 'NodeCnt=[^ ]*\|Licenses=[^ ]*' | xargs; }

check "nodes and licences" reserve ReservationName=both TRES=node=2,license/solver=3
expect_eq "are held" "NodeCnt=2 Licenses=solver:3" "$(holdings both)"

check "licences for any nodes" reserve ReservationName=any TRES=license/solver=1 Flags=ANY_NODES
expect_eq "hold no node" "NodeCnt=0 Licenses=solver:1" "$(holdings any)"
check "and serve a job" srun --reservation=any --licenses=solver --time=1 true
expect_exit "that flag excludes nodes" 1 'for licences only' reserve NodeCnt=1 Flags=ANY_NODES

admitted() { scontrol show reservation both | grep -o 'Users=[^ ]*'; }
check "everybody but one" scontrol update ReservationName=both Accounts=lab Users=
check "is denied" scontrol update ReservationName=both Users=-daemon
check "and another" scontrol update ReservationName=both Users-=nobody
expect_eq "a list of denials grows" Users=-daemon,-nobody "$(admitted)"
check "one is let in again" scontrol update ReservationName=both Users+=daemon
expect_eq "and shrinks" Users=-nobody "$(admitted)"
