#!/usr/bin/env bash
# However a job counts its GPUs, they count against limits and outlast an update. History then says
# which limit held the job back.
# cluster: --nodes 2 --cpus 4 --gpus 4 --set AccountingStorageEnforce=limits,qos
source "$(dirname "$0")/lib.bash"

check "a QOS" sacctmgr -i -Q add qos few MaxTRESPerUser=gres/gpu=3 MaxTRESPerJob=gres/gpu=2
check "an account" sacctmgr -i -Q add account optics
check "its user" sacctmgr -i -Q add user "$(id -un)" Account=optics QOS=normal,few
submit() { sbatch --parsable -o /dev/null --mem=10 "$@" --wrap 'sleep 300'; }
by_socket() { submit -A optics -q few -N1 --sockets-per-node=2 --gpus-per-socket="$1"; }

large=$(by_socket 2)
eventually "two on each of two sockets are too many for a job" QOSMaxGRESPerJob squeue -h -j "$large" -o %r
first=$(by_socket 1)
eventually "one on each is not" RUNNING job_state "$first"
second=$(by_socket 1)
eventually "twice that is too many for a user" QOSMaxGRESPerUser squeue -h -j "$second" -o %r
check "cancel" scancel "$large" "$first"
eventually "it starts" RUNNING job_state "$second"
expect_eq "history has the limit" QOSMaxGRESPerUser "$(sacct -nXP -j "$second" -o Reason)"
check "cancel" scancel "$second"

job=$(submit -H --gpus=4)
check "GPUs for each node" scontrol update JobId="$job" Gres=gpu:2
expect_exit "must go with the total" 1 'Invalid generic resource' scontrol update JobId="$job" Gres=gpu:3
check "release" scontrol release "$job"
eventually "both counts hold" RUNNING job_state "$job"
expect_match "so it has two nodes" 'gres/gpu=4,.*node=2' "$(sacct -nXP -j "$job" -o AllocTRES)"

job=$(submit -H -N2 -n2 --gpus-per-task=1)
expect_exit "CPUs that would be rounded up" 1 'Invalid CPU count' scontrol update JobId="$job" NumCPUs=5
check "CPUs that divide" scontrol update JobId="$job" NumCPUs=4
expect_exit "a reboot that would not happen" 1 'never rebooted' scontrol update JobId="$job" Reboot=yes
check "cancel the others" scancel --state=running --me
check "release" scontrol release "$job"
eventually "it has just those" "R 4" squeue -h -j "$job" -o '%t %C'

expect_exit "a frequency that is not set" 0 'gpu-freq has no effect' sbatch -H -G1 --gpu-freq=low --wrap true
