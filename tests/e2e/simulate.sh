#!/usr/bin/env bash
# The command `hpcsched simulate`: its sources, machines, outputs and refusals.
source "$(dirname "$0")/lib.bash"

cat >tiny.swf <<'SWF'
; MaxProcs: 4
1 0 -1 60 3 -1 -1 3 60 -1 1 1 1 -1 -1 -1 -1 -1
2 0 -1 60 4 -1 -1 4 60 -1 1 1 1 -1 -1 -1 -1 -1
3 0 -1 30 1 -1 -1 1 30 -1 1 1 1 -1 -1 -1 -1 -1
4 0 -1 30 5 -1 -1 5 30 -1 1 1 1 -1 -1 -1 -1 -1
SWF
figures() { hpcsched simulate --json "$@" | tr -d ' \n"'; }
expect_match "a trace's figures" \
  '^\{trace:tiny.swf,policy:easy,processors:4,jobs:3,mean_wait:20.0,max_wait:60,mean_bounded_slowdown:1.3333,utilisation:0.9375,makespan:120,' \
  "$(figures --trace tiny.swf --policy easy)"
expect_match "gzip on standard input" 'mean_wait:60.0' "$(gzip <tiny.swf | figures --trace - --policy fcfs)"
expect_match "another machine" 'processors:6,jobs:4' "$(figures --trace tiny.swf --nodes 3 --cpus 2)"
expect_match "a slurm.conf" 'policy:backfill,processors:8,' "$(figures --trace tiny.swf --config "$SLURM_CONF")"
expect_exit "a table of policies" 0 $'\nfcfs +60 .*\neasy +20 .*\ndropped 1 job: more CPUs than' \
  hpcsched simulate --trace tiny.swf --policy fcfs,easy --csv jobs.csv --swf out.swf
expect_eq "a file for each policy" "jobs.easy.csv jobs.fcfs.csv out.easy.swf out.fcfs.swf" "$(echo jobs.* out.*)"
expect_match "the SWF output replays alike" 'jobs:3,mean_wait:20.0' "$(figures --trace out.fcfs.swf)"

expect_exit "seeds give intervals" 0 'seeds 4 to 6 .*[0-9] \+-[0-9]' \
  hpcsched simulate --workload high-throughput --jobs 200 --seed 4 --seeds 3

refused() { expect_exit "$*" 1 "^hpcsched simulate: error: [^"$'\n'"]*$1" hpcsched simulate "${@:2}"; }
refused "either --trace" --policy easy
refused "absent.swf: No such file" --trace absent.swf
refused "eazy" --trace tiny.swf --policy eazy
refused "no workload is named 'lubin'" --workload lubin
refused "0.8 means 80%" --workload lublin --load 0
refused "a trace has no seed" --trace tiny.swf --seed 2
refused "would replace an input" --trace tiny.swf --swf ./tiny.swf
refused "No such file" --trace tiny.swf --csv absent/jobs.csv
refused "needs a machine with GPUs" --workload gpu-training --gpus 0
sed 3s/60/6o/ tiny.swf >damaged.swf
refused "damaged.swf:3: field 4 is '6o'" --trace damaged.swf
sed 1d tiny.swf >sizeless.swf
refused "give --nodes" --trace sizeless.swf
