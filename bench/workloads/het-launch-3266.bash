# shellcheck shell=bash
# The launch of Slurm bug 4333 at its real size: 1,570 + 66 + 1,630 nodes.
# cluster: --nodes 3266 --gpus 4 --set 'PartitionName=gpus Nodes=n[1-66]'
# cluster: --set 'PartitionName=batch Nodes=n[67-1636]' --set 'PartitionName=booster Nodes=n[1637-3266]'
# slurm: no, since that many of its daemons do not fit one small machine
launch() {
  drain
  timed salloc -Q -p batch -N 1570 : -p gpus -N 66 --gres=gpu:4 : -p booster -N 1630 \
    srun --mpi=none -n 1570 hostname : --mpi=none -n 66 hostname : --mpi=none -n 1630 hostname >lines
  require "lines" 3266 "$(wc -l <lines)"
}
measure() { repeat 3 launch; }
bare() { timed spread 3266 hostname >/dev/null; }
