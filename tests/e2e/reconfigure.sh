#!/usr/bin/env bash
# A reconfigure adds and removes idle nodes, partitions and GPUs, and never harms a running job.
# cluster: --nodes 1 --gpus 1 --set 'NodeName=old CPUs=1 RealMemory=4000' --set 'PartitionName=spare Nodes=old'
source "$(dirname "$0")/lib.bash"
cp "$SLURM_CONF" first.conf
layout() { sinfo -hN -S N -o '%N:%R:%G:%t' | xargs; }
restore() { cat first.conf >"$SLURM_CONF"; }

job=$(sbatch --parsable -w n1 --gpus 1 -o /dev/null --wrap 'sleep 600')
eventually "a job runs" RUNNING job_state "$job"
before=$(layout)

echo 'NodeName=a[1-2] CPUs=many' >>"$SLURM_CONF"
expect_exit "a broken file is refused with its line" 1 "slurm.conf:$(wc -l <"$SLURM_CONF"):.*many" scontrol reconfigure
expect_eq "and changes nothing" "$before" "$(layout)"

restore
sed -i 's/ Gres=gpu:1//' "$SLURM_CONF"
expect_exit "a busy GPU cannot be taken away" 1 "job $job" scontrol reconfigure
expect_eq "and that changes nothing" "$before" "$(layout)"

restore
sed -i '/=old/d' "$SLURM_CONF"
printf '%s\n' 'NodeName=a[1-2] CPUs=1 RealMemory=4000 Gres=gpu:2' 'PartitionName=added Nodes=a[1-2]' >>"$SLURM_CONF"
check "nodes and partitions come and go" scontrol reconfigure
eventually "the new ones are up" 'a[1-2] gpu:2 idle' sinfo -h -p added -o '%N %G %t'
expect_eq "the old ones are gone" 'a[1-2],n1 added main' "$(sinfo -h -o %N) $(sinfo -h -o %R | sort | xargs)"
expect_eq "and run tasks with their GPUs" '0,1 0,1' \
  "$(srun -Q -p added -N2 --gpus-per-node=2 printenv CUDA_VISIBLE_DEVICES | xargs)"

sed -i 's/Gres=gpu:2/Gres=gpu:3/' "$SLURM_CONF"
check "GPUs are added" scontrol reconfigure
expect_eq "and can be had" 0,1,2 "$(srun -Q -p added --gres=gpu:3 printenv CUDA_VISIBLE_DEVICES)"

restore
eventually "the new nodes are idle" idle sinfo -h -p added -o %t
check "the first file again" scontrol reconfigure
eventually "gives the first cluster" "$before" layout
expect_eq "the job has kept its node and GPU" 'n1 0' \
  "$(srun -Q --jobid "$job" --overlap printenv SLURMD_NODENAME CUDA_VISIBLE_DEVICES | xargs)"
