# shellcheck shell=bash
# shellcheck disable=SC2016 # The jobs expand these.
# The everyday options of srun, salloc, sbatch and scancel, on jobs that run.
# cluster: --nodes 3 --gpus 2 --set KillWait=1

sorted() { "$@" | sort; }
where() { drain; sorted srun -Q "$@" sh -c 'echo $SLURM_PROCID $SLURMD_NODENAME ${CUDA_VISIBLE_DEVICES-none}'; }
export KEPT=1 DROPPED=2
seen='echo ${KEPT-no} ${DROPPED-no} ${ADDED-no}'

show where -N3
show where -w 'n[1-2]' --ntasks-per-node=2
show where -w 'n[1-2]' -n4 -c2
show where -N2 -x n2
show where -w n1 -n2 --gpus-per-task=1
show where -w n1 -n2 --gres=gpu:2
show where -N1 -w n1 -n1 : -w 'n[2-3]' -n2
show sorted srun -Q -l -n2 echo labelled
show srun -Q -u printf 'no end'
show srun -Q -D /tmp pwd
show srun -Q --export=KEPT,ADDED=3 /bin/sh -c "$seen"
show srun -Q --export=ALL,ADDED=3 sh -c "$seen"
show srun -Q --export=NONE /bin/sh -c "$seen"
show srun -Q --mpi=none sh -c 'echo ${PMI_FD-none}'
# Slurm remarks that its cluster has no plugin for binding.
show sh -c 'srun -Q --cpu-bind=none echo unbound 2>/dev/null'
show srun -Q --mpi=pmi2 sh -c 'echo $PMI_RANK $PMI_SIZE'
show srun -Q -w n1 sh -c 'exit 3'
show srun -Q -w n1 sh -c 'kill -USR1 $$'
seq 3 >numbers
show srun -Q -i numbers cat
show srun -Q -i none cat <numbers
show sorted srun -Q -l -n2 -i 0 wc -l <numbers
show srun -Q -n2 -o 'out-%t' -e 'err-%2t' sh -c 'echo o$SLURM_PROCID; echo e$SLURM_PROCID >&2'
show grep . out-0 out-1 err-00 err-01

# Which signal ends the other tasks, and what is said about it, is not compared.
ended_early() { ! "$@" 2>/dev/null; }
show ended_early srun -Q -K -n2 sh -c '[ $SLURM_PROCID = 0 ] && exit 1; sleep 20; echo survived'
show ended_early srun -Q -W1 -n2 sh -c '[ $SLURM_PROCID = 0 ] || { sleep 20; echo survived; }'
on_terminal() { script -qec "$*" /dev/null | tr -d '\r\0' | grep -o /dev/pts; }
show on_terminal srun -Q --pty tty

drain
show salloc -Q sh -c 'exit 9'
drain
granted() { salloc "$@" 2>&1 | grep -v revoked; }
show granted true
show salloc -Q -n2 srun -n1 srun --overlap echo inner
show salloc -Q -N1 -n4 srun -n1 --exact printenv SLURM_CPUS_ON_NODE
show salloc -Q -N1 -n4 srun -n1 --exclusive printenv SLURM_CPUS_ON_NODE
show salloc -Q -N1 -n4 srun -n1 printenv SLURM_CPUS_ON_NODE
show salloc -Q -N1 -n4 env SLURM_NTASKS=2 srun echo task
show salloc -Q -N1 -n4 env SRUN_CPUS_PER_TASK=2 srun -n1 printenv SLURM_CPUS_PER_TASK
drain
show granted --no-shell
show squeue -h -o '%j %T'
scancel --me

show sbatch -Q -W -o /dev/null --wrap 'exit 42'
printf '#!/bin/sh\necho "$#:$1:$2"; cat; echo e >&2\n' >job.sh
echo old | tee appended >truncated
sbatch -Q -o arguments -e errors -i numbers job.sh 'a b' --mem=5
sbatch -Q -o appended --open-mode=append --wrap 'echo new'
sbatch -Q -o truncated --open-mode=truncate --wrap 'echo new'
sbatch -Q -o listed --export=KEPT,ADDED=3 --wrap "$seen"
sbatch -Q -J pattern -o '%x-%u-%3a-%%' -a 1,3 --wrap 'echo $SLURM_ARRAY_TASK_ID'
drain
show grep . arguments errors appended truncated listed pattern-*

left() { squeue -h -o %j | sort | xargs; }
for name in a b c d; do sbatch -Q -H -J "$name" -A "lab-$name" --wrap true; done
sbatch -Q -J running -o /dev/null --wrap \
  'trap "echo USR1 >>heard" USR1; trap "echo USR2 >>heard" USR2; echo ready >heard; while :; do sleep 0.1; done 2>&-'
until_prints ready cat heard
show scancel -b -s USR1 -n running
until_prints USR1 tail -n1 heard
show scancel -f --signal=USR2 -n running
until_prints USR2 tail -n1 heard
for filter in '-n a' '-A lab-b' '-u nobody' '-n c -t RUNNING' '-t PD -p main'; do
  read -ra words <<<"$filter"
  show scancel "${words[@]}"
  show left
done
show scancel -Q --me
drain
