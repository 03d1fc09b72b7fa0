#!/usr/bin/env bash
# What Nextflow, PyTorch Lightning, torchrun and Snakemake's plugin send and read, without them.
# shellcheck disable=SC2016 # The jobs expand these.
# cluster: --nodes 2 --gpus 2
source "$(dirname "$0")/lib.bash"

cat >.command.run <<SCRIPT
#!/bin/bash
#SBATCH -J nf-align_(1)
#SBATCH -o $PWD/.command.log
#SBATCH --no-requeue
#SBATCH --signal B:USR2@30
#SBATCH -c 2
#SBATCH -t 01:00:00
#SBATCH --mem 2048M
#SBATCH -p main
#SBATCH --account lab --qos normal
sleep 300
SCRIPT
job=$(sbatch .command.run | sed -n 's/^Submitted batch job //p')
nextflow_poll() { squeue --noheader -o '%i %t' -t all -p main -u "$(id -un)"; }
eventually "Nextflow sees its task run" "$job R" nextflow_poll
scancel "$job"
eventually "and end" "$job CA" nextflow_poll

cat >train.sh <<'SCRIPT'
#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=2 --gpus-per-task=1 --signal=SIGUSR1@90 --open-mode=append
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n1)
srun --nodes=1 --ntasks=1 -w "$head" printenv SLURMD_NODENAME >head-node
srun bash rank.sh
SCRIPT
cat >rank.sh <<'SCRIPT'
echo "$SLURM_PROCID $SLURM_NODEID.$SLURM_LOCALID $SLURM_NTASKS $SLURM_NTASKS_PER_NODE" >"rank.${SLURM_RESTART_COUNT-0}.$SLURM_PROCID"
[[ ${SLURM_RESTART_COUNT-} ]] && exit
trap '((SLURM_PROCID > 0)) || scontrol requeue "$SLURM_JOB_ID"' USR1
touch "listening.$SLURM_PROCID"
while :; do sleep 0.1; done
SCRIPT
job=$(sbatch --parsable train.sh)
eventually "Lightning's ranks listen" 4 sh -c 'ls listening.* | wc -l'
expect_eq "the first node of the list holds rank 0" n1 "$(<head-node)"
scancel -s USR1 "$job"
eventually "the requeued job ends" COMPLETED job_state "$job"
expect_eq "its second run's ranks" "0 0.0 4 2 1 0.1 4 2 2 1.0 4 2 3 1.1 4 2" "$(cat rank.1.* | xargs)"
sbatch -Q -W -o lone --wrap 'echo ${SLURM_NTASKS-unset}'
expect_eq "a script that asked for no tasks does not look like srun" unset "$(<lone)"

job=$(sbatch --parsable -W --job-name uuid --output "$PWD/%j.log" --export=ALL --comment rule -p main -t 5 --mem 100 \
  --ntasks=1 --cpus-per-task=2 -D "$PWD" --clusters all --wrap='echo "echo ran" | srun -n1 --cpu-bind=q --cpus-per-task=2 sh -s')
expect_eq "Snakemake's rule" ran "$(<"${job%;*}.log")"
eventually "and its state" "${job%;*}|COMPLETED" sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State \
  --starttime 2020-01-01T00:00 --endtime now --name uuid
check "and its cancel" scancel "${job%;*}" --clusters=all
