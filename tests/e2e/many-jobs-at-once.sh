#!/usr/bin/env bash
# A change to more jobs than one turn takes reaches each once, and sacct keeps its order over pages.
# cluster: --nodes 1 --set MaxArraySize=10000
source "$(dirname "$0")/lib.bash"

count() { squeue -h -r | wc -l; }
size=5200
array=$(sbatch --parsable -H -t 10 -o /dev/null --array "1-$size" --wrap true)
between=$(sbatch --parsable -H -o /dev/null --wrap true)
scontrol hold "$(seq -s, -f "${array}_%g" "$size")"
expect_eq "each element is a record" "$size" "$(squeue -h -j "$array" -o %A | sort -u | wc -l)"

check "an update of all" scontrol update "JobId=$array" TimeLimit+=5
expect_eq "each is changed once" "$size 15:00" "$(squeue -h -r -j "$array" -o %l | uniq -c | xargs)"

follower=$(sbatch --parsable -o /dev/null -d "afterany:$between" --wrap true)
check "a cancel of all" scancel --me
expect_eq "none is left" 0 "$(count)"
expect_eq "a job whose dependency was cancelled a turn earlier has not started" None \
  "$(sacct -nXP -j "$follower" -o Start)"

expect_eq "elements stand with their array" \
  "$({ seq -f "${array}_%g" "$size"; echo "$between"; echo "$follower"; } | md5sum)" \
  "$(sacct -nXP -S now-1hour -o JobID | md5sum)"
expect_eq "an element alone" "${array}_77" "$(sacct -nXP -j "${array}_77" -o JobID)"
