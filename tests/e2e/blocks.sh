#!/usr/bin/env bash
# Under topology/block jobs keep to blocks and segments, and every view and `why` say so.
# cluster: --nodes 8 --cpus 1
# shellcheck disable=SC2016 # The tasks expand these.
source "$(dirname "$0")/lib.bash"
need jq

submit() { sbatch --parsable -o /dev/null -t 60 "$@" --wrap 'sleep 600'; }
show() { squeue -h -j "$1" -o "$2"; }
clear_queue() {
  scancel --me
  eventually "the queue is empty" "" squeue -h
}

expect_exit "--segment without blocks warns" 0 "segment has no effect" srun -N2 --segment=2 true
touch "${SLURM_CONF%/*}/topology.yaml"
expect_match "so does topology.yaml" "topology.yaml.*is not read" "$(hpcsched check-config 2>&1)"
rm "${SLURM_CONF%/*}/topology.yaml"
printf '%s\n' 'BlockName=b1 Nodes=n[1-4]' 'BlockName=b2 Nodes=n[5-8]' BlockSizes=4,8 \
  >"$(dirname "$SLURM_CONF")/topology.conf"
echo TopologyPlugin=topology/block >>"$SLURM_CONF"
check "reconfigure" scontrol reconfigure
expect_eq "scontrol show topology" "BlockName=b1 BlockIndex=0 Nodes=n[1-4] BlockSize=4
BlockName=b2 BlockIndex=1 Nodes=n[5-8] BlockSize=4
AggregatedBlock=b[1-2] BlockIndex=2 Nodes=n[1-8] BlockSize=8" "$(scontrol show topology)"
expect_eq "one block" "BlockName=b2 BlockIndex=1 Nodes=n[5-8] BlockSize=4" "$(scontrol show topology b2)"
expect_eq "a node's JSON" default:b2 "$(scontrol --json show node n6 | jq -r '.nodes[0].topology')"
eventually "a task's address" "b2.n6 block.node" \
  srun -Q -w n6 sh -c 'echo $SLURM_TOPOLOGY_ADDR $SLURM_TOPOLOGY_ADDR_PATTERN'
expect_exit "nodes of two blocks" 1 "within one block" sbatch -w 'n[4-5]' --wrap true
expect_exit "half a segment" 1 "whole segments of 2" sbatch -N3 --segment=2 --wrap true
clear_queue

holder=$(submit -w 'n[1-2,5-6]' --segment=2)
eventually "two segments" R show "$holder" %t
expect_eq "their size" "SegmentSize=2 2" \
  "$(scontrol show job "$holder" | grep -o 'SegmentSize=.*') $(squeue --json -j "$holder" | jq '.jobs[0].segment_size')"
expect_eq "two more fill the gaps" "n[3-4,7-8] 2" \
  "$(srun -Q -N4 --segment=2 sh -c 'echo "$SLURM_JOB_NODELIST" $SLURM_JOB_SEGMENT_SIZE' | sort -u)"
eventually "and end" "n[3-4,7-8]" sinfo -h -t idle -o %N
job=$(submit -N3)
eventually "three nodes wait for one block" Resources show "$job" %r
hpcsched why --json "$job" >why.json
expect_eq "why" blocks "$(jq -r .explanation.cause why.json)"
expect_match "with the numbers" "within one block.*are in 2 blocks; the most in one is 2" \
  "$(jq -r '.explanation.findings | join(" ")' why.json)"
expect_match "and a way out" "SegmentSize=1" "$(jq -r '.explanation.suggestions[].command' why.json)"
expect_eq "whatif knows that it waits, and that a new block would help" "true 0" \
  "$(hpcsched whatif --add-nodes 4 --json | jq -r '"\(.[0].max_wait > 3000) \(.[1].max_wait)"')"
check "spreading it" scontrol update "JobId=$job" SegmentSize=1
eventually "starts it" R show "$job" %t
clear_queue

alone=$(submit -w n1 --exclusive=topo)
eventually "a job has its block to itself" "n1 TOPO" show "$alone" '%N %h'
expect_eq "the rest of the block" "n[2-4]" "$(sinfo -h -t blocked -o %N)"
expect_eq "another job goes elsewhere" n5 "$(srun -Q printenv SLURMD_NODENAME)"
job=$(submit -w n2)
eventually "or waits" Resources show "$job" %r
expect_match "for that job" "shares no block keeps n2 idle" "$(hpcsched why "$job" | xargs -d '\n' | tr -s ' ')"
check "reconfigure" scontrol reconfigure
expect_eq "also after a reconfigure" PD "$(show "$job" %t)"
scancel "$alone"
eventually "until it ends" R show "$job" %t

check "a partition's rule" scontrol create PartitionName=own 'Nodes=n[3-4]' ExclusiveTopo=YES
expect_match "is shown" ExclusiveTopo=YES "$(scontrol show partition own)"
own=$(submit -p own)
eventually "its job waits for the block" Resources show "$own" %r
expect_eq "and for the job in it" "blocks $job" \
  "$(hpcsched why --json "$own" | jq -r '.explanation | "\(.cause) \(.in_the_way[0].job)"')"
scancel "$job"
eventually "then it starts" R show "$own" %t
clear_queue

cat >"${SLURM_CONF%/*}/job_submit.lua" <<'LUA'
function slurm_job_submit(job)
  local asked = job.shared == slurm.JOB_SHARED_TOPO
  job.shared = asked and slurm.JOB_SHARED_NONE or slurm.JOB_SHARED_TOPO
  return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
LUA
echo JobSubmitPlugins=lua >>"$SLURM_CONF"
check "a submit filter" scontrol reconfigure
expect_eq "takes topo away, or gives it" "NO TOPO" \
  "$(show "$(submit -H --exclusive=topo)" %h) $(show "$(submit -H)" %h)"
clear_queue
