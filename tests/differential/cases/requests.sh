# shellcheck shell=bash
# What each everyday option of sbatch makes of a held job, from argv, variables and directives.
# cluster: --nodes 4 --gpus 2 --set 'PartitionName=long Nodes=ALL MaxTime=2-0'

# recorded PATTERN COMMAND...: the fields that match PATTERN of the job that COMMAND submits.
recorded() {
  local job
  job=$("${@:2}") || return
  scontrol show job "$job" | sed 's/^ *//' | tr ' ' '\n' | grep -E "^($1)=" | sed "/^Std/s/-$job\([-.]\)/-ID\1/"
  # For a waiting job Slurm counts no CPUs or nodes that only a range or GPUs imply.
  [[ $1 != *NumTasks* ]] || squeue -h -j "$job" -o "%D nodes, %C CPUs"
  scancel "$job"
}
held() { recorded "$1" sbatch --parsable -H "${@:2}" --wrap true; }
scripted() {
  printf '%s\n' '#!/bin/sh' "${@:2}" true >job.sh
  recorded "$1" sbatch --parsable -H job.sh
}
scontrol update NodeName=n3 AvailableFeatures=fat,ib ActiveFeatures=fat,ib
size='NumTasks|CPUs/Task|MinCPUsNode|NtasksPerN:B:S:C'

show held "JobName|Partition|TimeLimit|WorkDir|StdIn|StdOut|StdErr|Requeue|Nice|OverSubscribe|$size"
show held "$size" -N2
show held NumNodes -N 2-3
show held "$size" -n6
show held "$size" -n1 -N2
show held "$size" -n3 -c2
show held "$size" -N2 --ntasks-per-node=3
show held "$size" --tasks-per-node=2
show held 'MinMemory.*' --mem=1G
show held 'MinMemory.*' --mem 1500mb
show held 'MinMemory.*' --mem=0
show held 'MinMemory.*' --mem-per-cpu=100
for limit in 5 1:30 2:03:04 1-2 1-02:03 1-02:03:04 0 UNLIMITED; do show held TimeLimit -t "$limit"; done
show held 'TimeMin|TimeLimit' -t 10 --time-min=5
show held Partition -p long
show held Partition -p main,long
show held JobName -J name
show held Account -A Lab
show held WorkDir -D /tmp
show held ReqNodeList -w n2,n1
show held "ReqNodeList|$size" -w 'n[1-3]' -n2
printf 'n2\nn3\n' >hosts
show held ReqNodeList -F hosts
show held "$size" -B 2
show held ExcNodeList -x n1,n3
show held Features -C 'fat&ib'
show held OverSubscribe --exclusive
show held OverSubscribe --exclusive=user
show held 'TresPer.*' --gres=gpu:2
show held 'TresPer.*' -G3
show held 'TresPer.*' --gpus-per-node=1
show held 'TresPer.*' -n2 --gpus-per-task=1
show held CpusPerTres -G1 --cpus-per-gpu=2
show held MemPerTres -G1 --mem-per-gpu=100
show held Comment --comment=remark
show held 'Mail.*' --mail-type=end,FAIL --mail-user=someone
show held 'Mail.*' --mail-type=ALL --mail-user=someone
show held MailType --mail-type=begin --mail-type=time_limit_50,array_tasks,unknown
show held 'Std.*' -o 'o-%j-%x' -e /tmp/e -i in
show held Requeue --no-requeue
show held Requeue --requeue
show held Nice --nice
show held Nice --nice=7
show held Contiguous --contiguous
for indices in 0-9:2%3 3,1 '[1-3]' 1-3,2-5 '1, 2,' 1-3%; do show held 'ArrayTask.*' -a "$indices"; done
show held JobName --wait-all-nodes=1 --gres-flags=disable-binding --propagate=STACK -k --wckey=key
show held JobName --signal=B:USR1@90 --open-mode=append --export=ALL,A=1 -q normal
show recorded 'Reason' sbatch --parsable --begin=now+1hour --wrap true

scontrol create reservation ReservationName=mine StartTime=now Duration=60 Users=root Nodes=n4 >/dev/null
show held Reservation --reservation=mine

for variable in ACCOUNT=lab PARTITION=long TIMELIMIT=7 CONSTRAINT=fat GRES=gpu:1 GPUS=2 GPUS_PER_NODE=1 \
  MEM_PER_NODE=300 MEM_PER_CPU=200 RESERVATION=mine EXCLUSIVE=user JOB_NAME=named QOS=normal; do
  show recorded 'JobName|Account|Partition|Features|TresPer.*|MinMemory.*|Reservation|OverSubscribe' \
    env "SBATCH_$variable" sbatch --parsable -H --wrap true
done
show recorded TimeLimit env SBATCH_TIMELIMIT=7 sbatch --parsable -H -t 9 --wrap true

show scripted 'JobName|TimeLimit|Command' '#SBATCH -J one -t 5 # comment' '' '#SBATCH --job-name="t#o"'
show scripted 'JobName|TimeLimit' '##SBATCH -t 5' '# SBATCH -t 5' ' #SBATCH -t 5' '#SBATCH --job a\#b'
show scripted TimeLimit 'set -e' '#SBATCH -t 5'
show scripted "JobName|TimeLimit|Partition|$size" '#PBS -N old -q long' '#PBS -l nodes=2:ppn=2,walltime=1:00:00'
show scripted 'JobName|TimeLimit|NumTasks' '#BSUB -J old' '#BSUB -W 90' '#BSUB -n 3'
show scripted JobName '#SBATCH --ignore-pbs' '#PBS -N old'

show sbatch -H --wrap true
show sbatch -H -Q --wrap true
show sbatch --test-only -N2 --wrap true
