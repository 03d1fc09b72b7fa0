#!/usr/bin/env bash
# Bursts of jobs are cancelled as they start, as in Slurm bug 5111. JOBS=6000 NODES=750 is its size.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"
need pgrep
jobs=${JOBS:-400} nodes=${NODES:-50}

printf '%s\n' '#!/bin/sh' "echo \$SLURM_JOB_ID >>$PWD/\$SLURM_SCRIPT_CONTEXT" >hook
chmod +x hook
ln -s "$(command -v sleep)" payload
dir=$PWD/cluster
at_exit hpcsched down --dir "$dir"
eval "$(hpcsched up --dir "$dir" --nodes "$nodes" --cpus $((jobs / nodes)) \
  --set "MaxArraySize=$((jobs + 1))" --set "Prolog=$PWD/hook" --set "Epilog=$PWD/hook")"

has_begun() { (($(wc -l <begun) >= $1)) && echo yes; }
for wanted in 0 1 "$nodes" "$jobs"; do
  : >begun
  check "submit" sbatch -Q -J storm --array="1-$jobs" -o /dev/null \
    --wrap "echo >>begun; exec $PWD/payload 3600"
  eventually "$wanted jobs begin" yes has_begun "$wanted"
  check "cancel" scancel -n storm
  eventually "the queue empties" '' squeue -h -o %T
done

expect_eq "every node" idle "$(sinfo -h -o %T)"
expect_eq "processes left" 0 "$(pgrep -cf "^$PWD/payload")"
check "each job that had a prolog had one epilog" cmp <(sort prolog_slurmd) <(sort epilog_slurmd)
