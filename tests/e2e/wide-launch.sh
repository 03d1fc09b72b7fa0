#!/usr/bin/env bash
# The heterogeneous launch of Slurm bug 4333, again and again. WIDE='1570 66 1630' is its real size.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"
read -r batch gpus booster <<<"${WIDE:-79 4 82}"
dir=$PWD/cluster
at_exit hpcsched down --dir "$dir"
eval "$(hpcsched up --dir "$dir" --nodes 1 \
  --set "NodeName=b[1-$batch],k[1-$booster] CPUs=4 RealMemory=8000" \
  --set "NodeName=g[1-$gpus] CPUs=4 RealMemory=8000 Gres=gpu:4" --set GresTypes=gpu \
  --set "PartitionName=batch Nodes=b[1-$batch]" --set "PartitionName=gpus Nodes=g[1-$gpus]" \
  --set "PartitionName=booster Nodes=k[1-$booster]")"

for ((round = 1; round <= ${ROUNDS:-3}; round++)); do
  salloc -Q -N "$batch" -p batch : -N "$gpus" -p gpus --gres=gpu:4 : -N "$booster" -p booster \
    srun --mpi=none -n "$batch" hostname : --mpi=none -n "$gpus" hostname : \
    --mpi=none -n "$booster" hostname >out 2>err
  expect_eq "round $round: status and complaints" 0 "$?$(<err)"
  expect_eq "round $round: a line for each task" $((batch + gpus + booster)) "$(grep -cxF "$(hostname)" out)"
  eventually "round $round: every node is idle" idle sinfo -h -o %T
done
