# shellcheck shell=bash
# cluster: --nodes 2 --set 'NodeName=gpu01 CPUs=4 RealMemory=8000 Gres=gpu:4' --set 'PartitionName=gpu Nodes=gpu01'
sbatch --quiet --wait --time=5 --wrap 'sleep 1'
for _ in 1 2 3; do sbatch --quiet --nodes=2 --exclusive --time=60 --wrap 'sleep 600'; done
