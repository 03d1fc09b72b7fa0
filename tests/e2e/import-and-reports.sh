#!/usr/bin/env bash
# Slurm's QOS and jobs are imported once, and sreport prints of them what Slurm 22.05 does.
# cluster: --nodes 2 --cpus 2 --gpus 1 --accounting --set PriorityDecayHalfLife=0
source "$(dirname "$0")/lib.bash"
export TZ=UTC
me=$(id -un)

cat >qos <<'END'
Name|Priority|GraceTime|Preempt|PreemptExemptTime|PreemptMode|Flags|UsageThres|UsageFactor|GrpTRES|GrpTRESMins|GrpTRESRunMins|GrpJobs|GrpSubmit|GrpWall|MaxTRES|MaxTRESPerNode|MaxTRESMins|MaxWall|MaxTRESPU|MaxJobsPU|MaxSubmitPU|MaxTRESPA|MaxJobsPA|MaxSubmitPA|MinTRES
normal|0|00:00:00|||cluster|||1.000000|||||||||||||||||
hi|6|00:00:30|low|00:05:00|requeue|DenyOnLimit,NoDecay||2.000000|cpu=9|cpu=8|cpu=7|6|5|1-00:00:00|node=2|gres/gpu=1|cpu=99|01:00:00|cpu=4,mem=2G|3|4|cpu=5|6|7|cpu=1
low|0|00:00:00|||cluster|||1.000000|||||||||||||||||
END
check "QOS are loaded" hpcsched import qos
check "and again" hpcsched import - <qos
expect_eq "and are listed as they were" "$(cat qos)" "$(sacctmgr -P show qos)"

native=$(sbatch --parsable -H -J native --wrap true)
cat >listing <<END
JobID|JobIDRaw|User|Account|Partition|Submit|Start|End|State|ExitCode|AllocTRES|NodeList|JobName
$native|$native|$me|optics|old|2020-01-01T02:00:00|2020-01-01T02:10:00|2020-01-01T03:10:00|COMPLETED|0:0|billing=2,cpu=2,gres/gpu=1,gres/gpu:a100=1,mem=7.50G,node=1|c1|lens
$native.batch|$native.batch||optics||2020-01-01T02:10:00|2020-01-01T02:10:00|2020-01-01T03:10:00|COMPLETED|0:0|cpu=2|c1|batch
20_3|21|$me|bio|old|2020-01-01T02:00:00|2020-01-01T02:10:00|2020-01-01T04:10:00|FAILED|3:0|billing=7,cpu=1,node=1|c2|a|b
30|30|departed|optics|gpu|2020-01-01T02:00:00|2020-01-01T02:10:00|2020-01-01T05:10:00|CANCELLED by 0|0:15|cpu=1,node=1|c2|long
31|31|departed|optics|gpu|2020-01-01T02:00:00|2020-01-01T02:10:00|Unknown|RUNNING|0:0|cpu=1,node=1|c2|endless
END
sed 's/05:10:00/soon/' listing >damaged
expect_exit "a damaged row is named" 1 "damaged:5: End is '2020-01-01Tsoon'" hpcsched import damaged
sed 's/2020-01-01T05:10:00/2099-01-01T05:10:00/' listing >early
expect_exit "and so is a wrong zone, before any job is sent" 1 'early:5: it ends in the future' hpcsched import --dry-run early
expect_eq "and nothing of its file is kept" "" "$(sacct -anX -S 2020-01-01 -E 2020-01-02)"

sacctmgr -iQ add account sci
sacctmgr -iQ add account optics,bio Parent=sci
sacctmgr -iQ add user "$me" Account=optics,bio
expect_exit "a job without an association is told of" 0 '1 of the jobs do not count' hpcsched import listing
sacctmgr -iQ add user departed Account=optics
gzip -k listing
hpcsched import listing >first &
hpcsched import listing.gz >second
wait $!
expect_eq "two imports at once add nothing" 2 "$(cat first second | grep -c 'Added to history: 0')"
expect_eq "history has each once, and a taken id is not reused" "20_3|$me|FAILED|3:0|7200|
30|departed|CANCELLED by 0|0:15|10800|
31|$me|COMPLETED|0:0|3600|imported job $native" \
  "$(sacct -anXDP -S 2020-01-01 -E 2020-01-02 -o JobID,User,State,ExitCode,ElapsedRaw,AdminComment)"
expect_eq "with its resources" billing=2,cpu=2,gres/gpu=1,gres/gpu:a100=1,mem=7.50G,node=1 \
  "$(sacct -nXP -j 31 -o AllocTRES | tr , '\n' | sort -t= -k1,1 | paste -sd,)"
expect_eq "a name keeps its bar" 'a|b' "$(sacct -nXP -j 20_3 -o JobName)"
expect_eq "why claims no use that was not measured" time "$(hpcsched why 30 | grep -Eo '^  (time|CPUs|memory)' | xargs)"
expect_eq "new jobs get higher ids" 32 "$(sbatch --parsable -H --wrap true)"
usage() { sshare -anP -A "$1" -o User,RawUsage | grep "^$2|" | cut -d'|' -f2; }
eventually "fair share counts what was billed" 50400 usage bio "$me"
eventually "also of an association that came later" 10800 usage optics departed

printf '%s\n' 'JobID|User|Start|End|State|NCPUS' "40_[3-9%2]|$me|None|2021-01-01T03:00:00|CANCELLED|1" \
  "41_[1-2]|$me|2021-01-01T03:00:00|2021-01-01T03:00:00|CANCELLED|1" >unstarted
sed 's/9%2/5,.../' unstarted >clipped
expect_exit "a list of elements that Slurm cut short" 1 SLURM_BITSTR_LEN hpcsched import clipped
check "elements that never started" hpcsched import unstarted
expect_eq "are all kept" '40_[3-9]' "$(sacct -anXP -j 40 -o JobID)"
expect_eq "also if their end is listed as their start" '41_[1-2]' "$(sacct -anXP -j 41 -o JobID)"

day=(Start=2020-01-01 End=2020-01-02)
report() { sreport -nP "$@" "${day[@]}" | cut -d'|' -f2- | paste -sd' '; }
rule=$(printf -- '-%.0s' {1..80})
expect_eq "the layout of a report by size" "$rule
Job Sizes 2020-01-01T00:00:00 - 2020-01-01T23:59:59 (86400 secs)
Time reported in Minutes
$rule
  Cluster   Account        1 CPUs        2 CPUs % of cluster
--------- --------- ------------- ------------- ------------
    local       sci           300           120      100.00%" \
  "$(sreport job sizesbyaccount grouping=individual accounts=sci "${day[@]}" | sed 's/ $//')"
# The cluster counts from its first submission on: 22 hours of 4 CPUs. The jobs waited 10 minutes for 4.
expect_eq "and of the cluster's" "$rule
Cluster Utilization 2020-01-01T00:00:00 - 2020-01-01T23:59:59
Usage reported in CPU Minutes
$rule
  Cluster Allocate     Down PLND Dow     Idle  Planned Reported
--------- -------- -------- -------- -------- -------- --------
    local      420        0        0     4820       40     5280" "$(sreport cluster util "${day[@]}" | sed 's/ $//')"
expect_eq "accounts sum up" "local|sci|420 local| bio|120 local| optics|300" \
  "$(sreport -nP cluster AccountUtilizationByUser tree Accounts=sci format=Cluster,Account,Used,Login "${day[@]}" |
    sed -n 's/|$//p' | paste -sd' ')"
expect_eq "top users" "departed||optics|180|0" "$(report user top TopCount=1)"
expect_eq "grouped" "$me|4(4.55%)" "$(report -t hourper user top Group TopCount=1 format=Cluster,Login,Used)"
expect_eq "users by account, of GPUs of a type" "optics|gres/gpu:a100|60 bio|gres/gpu:a100|0" \
  "$(report -T gres/gpu:a100 cluster UserUtilizationByAccount Users="$me" format=Cluster,Account,TresName,Used)"
expect_eq "jobs are counted" "bio|1|0|0|33.33% optics|1|1|0|66.67%" "$(report job sizes FlatView PrintJobCount Grouping=2,4)"
expect_eq "below a parent" "bio|120|0|28.57% optics|300|0|71.43%" "$(report job sizes AcctAsParent Accounts=sci Grouping=50)"
expect_eq "by partition" "root|180|0|100.00%" "$(report job sizes Partitions=gpu Grouping=50)"
expect_eq "by node" "root|300|0|100.00%" "$(report job sizes Nodes=c2 Grouping=50)"
expect_eq "a span is exact to the second" 22 \
  "$(sreport -nP -t seconds cluster AU Start=2020-01-01T03:09:57 End=2020-01-01T03:10:05 Accounts=sci format=Used | head -1)"
expect_exit "an unknown resource" 1 'No valid TRES given' sreport -T foo cluster util
expect_exit "an unknown condition" 1 'Unknown condition: foo=1' sreport cluster util foo=1
expect_eq "commands are read from the input" 7 \
  "$(printf '%s\n' 'time hours' parsable2 "cluster util ${day[*]} format=Allocated" quit nonsense | sreport -n)"
