# shellcheck shell=bash
# squeue and `scontrol show job`, on jobs that run, wait and have ended.
# cluster: --nodes 4 --gpus 2 --set KillWait=1 --set Licenses=solver:4 --set MailProg=/bin/true
# cluster: --set 'PartitionName=short Nodes=n[3-4] MaxTime=30'

submit() { sbatch --parsable -o /dev/null "$@"; }
failed=$(submit -J failed -t 5 -w n4 --wrap 'exit 3')
until_prints F squeue -h -t all -j "$failed" -o %t
running=$(submit -J a-rather-long-name -w 'n[1-2]' -N2 --ntasks-per-node=2 --mem=1536 -t 90 \
  --gres=gpu:1 --comment='two words' -L solver:1 -A lab --mail-type=END,FAIL --mail-user=someone \
  --wrap 'srun -J inner sleep 300')
until_prints 2 sh -c 'squeue -h -s | wc -l'
printf '#!/bin/sh\n' >job.sh
held=$(submit -J held -H -N2 -n4 -c2 --mem-per-cpu=500 --gpus-per-task=1 -x n4 -w n1 \
  --nice=5 -d "afterok:$running" -t 2-0 --time-min=5 -e 'held-%j.err' job.sh one)
array=$(submit -J array -a 0-9%2 --begin=now+1hour -p main,short -t 10 --wrap true)
wide=$(submit -J wide -H -n 10 -p main --exclusive --wrap true)
until_prints BeginTime squeue -h -j "$array" -o %r

# The clock moves on, and the two number priorities differently.
steady() { "$@" | sed -E 's/ [0-9]:[0-9]{2} / M:SS /; s/^[A-Z][a-z]{2} [A-Z][a-z]{2} .*/DATE/'; }
show steady squeue
show steady squeue -l -t all
show steady squeue -s
show steady squeue -s "$running.0"
show steady squeue -P -S P,i
show squeue --start -S i
show squeue -t all -S i -o '%i|%A|%j|%u|%U|%g|%G|%P|%t|%T|%l|%D|%C|%m|%N|%R|%r|%a|%q|%E|%F|%K|%k|%Z'
show squeue -t all -S i -o '%B|%b|%c|%d|%f|%h|%H|%I|%J|%z|%n|%x|%O|%v|%w|%W|%X|%y|%Y|%s|%o|%V'
show squeue -t PD -S i -o '%L|%M|%S'
show squeue -t all -S i -O JobID:\|,JobArrayID:\|,ArrayJobID:\|,ArrayTaskID:\|,NumTasks:\|,exit_code:\|,STDIN:\|
show squeue -t all -S i -O tres-per-node,tres-per-task:.16,cpus-per-task:4,NTPerNode:4,RestartCnt:4,Requeue:4,BatchFlag
show squeue -t all -S i -O HetJobID,HetJobOffset,HetJobIDSet,Deadline,DerivedEC,MinTime,Cluster
show squeue -j "$held" -O STDOUT:\|,Dependency:30,MinMemory
show squeue -s -o '%i|%j|%P|%u|%U|%N|%l|%A'
show squeue -j "$running" -o '[%6j][%8P][%.8P][%.3l] %m' --noconvert
show env SQUEUE_FORMAT='%i %j' squeue -S i
show env SQUEUE_FORMAT2=JobID:4,Name SQUEUE_SORT=-i SQUEUE_STATES=PD squeue
show squeue -r -j "$array" -o '%i %K'
show squeue -j "${array}_2" -o %i
show squeue -j "${array}_2,${array}_4,${array}_5" -o %i
for filter in --me '-u nobody' '-u root,nobody' '-p short' '-t R' '--states=pending,S,CG' '-t F' \
  '-t BOOT_FAIL' '-n held,array' '-A lab' '-w n2' '-w n[3-4]' '-L solver' '-R none' '-a' \
  "--job $held,$running" "-j$failed" '-j 998,999' '-p nowhere'; do
  read -ra words <<<"$filter"
  show squeue -h -S i -o %i "${words[@]}"
done
for keys in -D,i j t,-i -l,i -m,i P,i; do show squeue -h -S "$keys" -o %j; done
for option in -j -u -n -p -A -w -q; do show squeue -h "$option" ''; done
show squeue -j 999
show squeue -j abc
show squeue -w nowhere
show squeue -o %i -O Name

fields() { scontrol "${@:2}" | tr -s ' \n' '\n' | grep -E "^($1)="; }
keys() { scontrol "$@" | sed -E 's/=[^ ]*/=/g'; }
same='JobId|JobName|Array.*|UserId|GroupId|Nice|Account|QOS|JobState|Reason|Dependency|Requeue|Restarts'
same+='|BatchFlag|ExitCode|TimeLimit|TimeMin|Deadline|Partition|.*NodeList|BatchHost|NumCPUs|CPUs/Task'
same+='|Min.*|Features|OverSubscribe|Contiguous|Licenses|Command|WorkDir|Std.*|TresPer.*|Mail.*|Ntasks.*'
for job in "$running" "$held" "$failed" "$wide"; do
  show fields "$same|NumNodes" show job "$job"
  show keys show job "$job"
done
show fields "$same" show job "$array"
show keys -o show job "$held"
show fields 'DerivedExitCode|JOB_GRES|Nodes|Mem|GRES' -d show job "$running"
show fields 'StepId|UserId|TimeLimit|State|Partition|NodeList|Nodes|Tasks|Name' show step "$running.0"
show scontrol show job 999
show scontrol show job abc
show scontrol show step "$running.7"
scancel --me
drain
show squeue -t all -S i -o '%A %t %R'
