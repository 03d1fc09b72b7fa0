#!/usr/bin/env bash
# One workload starts in the same order in the simulator and on a live cluster.
# cluster: --nodes 4 --cpus 1 --set SchedulerType=sched/easy
source "$(dirname "$0")/lib.bash"

# Job, submit time, run time, size and time limit, in minutes. Jobs 4 and 6 backfill; 3 would delay
# job 2, and 5 would delay job 3. The live cluster gets the same events, each once the one before
# has settled. No choice depends on the time between them, which is short beside the limits.
while read -r job submit run size limit; do
  echo "$job $((submit * 60)) -1 $((run * 60)) $size -1 -1 $size $((limit * 60)) -1 1 1 1 -1 -1 -1 -1 -1"
done >jobs.swf <<'JOBS'
1 0 10 2 600
2 1 10 4 300
3 2 15 2 1200
4 3  3 2 100
5 4 20 3 200
6 5  7 1 50
7 7  4 2 2400
8 8 14 1 3000
JOBS
hpcsched simulate --trace jobs.swf --config "$SLURM_CONF" --csv jobs.csv >/dev/null
simulated=$(tail -n +2 jobs.csv | sort -s -t, -k7,7n | cut -d, -f1 | xargs)
check "the simulator reorders the jobs" test "$simulated" != "1 2 3 4 5 6 7 8"

running_in_simulator() { awk -F, -v t="$1" 'NR > 1 && $7 <= t && t < $9 { print $1 }' jobs.csv | xargs; }
running_live() { squeue -h -t R,CG -o %j | sort -n | xargs; }

live=
while read -r time event job size limit; do
  if [[ $event == arrives ]]; then
    sbatch -Q -J "$job" -n "$size" -t $((limit / 60)) -o /dev/null \
      --wrap "until [ -e end-$job ]; do sleep 0.05; done"
    # The forecast gives a reason to a job that stays, so the scheduler has then seen it.
    eventually "job $job is seen" "" sh -c "squeue -h -t PD -n $job -o %r | grep -x None"
  else
    touch "end-$job"
  fi
  eventually "at $time s, when job $job $event" "$(running_in_simulator "$time")" running_live
  for started in $(running_live); do [[ " $live " == *" $started "* ]] || live+=" $started"; done
done < <(awk -F, 'NR > 1 { print $3, "arrives", $1, $4, $5; print $9, "ends", $1 }' jobs.csv | sort -n)
expect_eq "the order of the starts" "$simulated" "${live# }"
