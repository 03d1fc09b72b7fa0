# shellcheck shell=bash
# salloc and srun of a three-part `hostname` on 100 + 4 + 104 nodes.
# cluster: --nodes $((200 * SCALE + 8)) --gpus 4 --set 'PartitionName=gpus Nodes=n[1-4]'
# cluster: --set "PartitionName=batch Nodes=n[5-$((100 * SCALE + 4))]"
# cluster: --set "PartitionName=booster Nodes=n[$((100 * SCALE + 5))-$((200 * SCALE + 8))]"
batch=$((100 * SCALE))
booster=$((batch + 4))
launch() {
  drain
  timed salloc -Q -p batch -N "$batch" : -p gpus -N 4 --gres=gpu:4 : -p booster -N "$booster" \
    srun --mpi=none -n "$batch" hostname : --mpi=none -n 4 hostname : --mpi=none -n "$booster" hostname >lines
  require "lines" $((2 * booster)) "$(wc -l <lines)"
}
measure() { repeat 3 launch; }
bare() { repeat 3 timed spread $((2 * booster)) hostname >/dev/null; }
