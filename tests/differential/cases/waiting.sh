# shellcheck shell=bash
# Dependencies, arrays, holds, requeues and deadlines. Both systems number these jobs alike.
# cluster: --set KillWait=1

submit() { sbatch --parsable -o /dev/null "$@" 2>/dev/null; }
reach() { until_prints "$2" squeue -h -t all -j "$1" -o "${3:-%t}"; }
running=$(submit -t 10 --wrap 'sleep 300')
failed=$(submit --wrap 'exit 3')
completed=$(submit --wrap true)
held=$(submit -H -J twin --wrap true)
array=$(submit -H -a 0-3%2 --wrap 'sleep 300')
reach "$running" R && reach "$failed" F && reach "$completed" CD

for dependency in "afterok:$running:$held" "afterok:$failed" "afternotok:$completed" "afternotok:$running" \
  "after:$running+5" "after:$held" "afterany:$array" "afterok:${array}_3" "afterok:${array}_[1-2]" \
  "aftercorr:$array" "afterok:$completed,afterany:$held" "afterok:$running?afterok:$failed" \
  "afterok:$failed?afternotok:$completed" "$running,$held" singleton; do
  submit -J twin -d "$dependency" --wrap true >/dev/null
done
for dependency in "afterok:$completed" "afternotok:$failed" "afterany:$failed" "after:$running" \
  "afterok:$failed?afterok:$completed"; do
  reach "$(submit -J free -d "$dependency" --wrap true)" CD
done
reach "$(submit -J hopeless -d "afterok:$failed" --kill-on-invalid-dep=yes --wrap true)" CA
reach "$(submit -J overdue --deadline=now+1minute -t 5 --wrap true)" DL
show squeue -h -t all -S i -o '%i %j %T %r %E'
scancel -n twin

elements() { squeue -h -r -j "$array" -S i -o '%K %T'; }
show scontrol release "$array"
until_prints $'0 RUNNING\n1 RUNNING\n2 PENDING\n3 PENDING' elements
reach "${array}_3" JobArrayTaskLimit %r
show scontrol update JobId="$array" ArrayTaskThrottle=3
reach "${array}_2" R
show scancel "${array}_[0-1]"
until_prints $'2 RUNNING\n3 RUNNING' elements
show elements
scancel "$array"

show scontrol suspend "$running"
show squeue -h -j "$running" -o %T
show scontrol resume "$running"
show scontrol requeuehold "$running"
reach "$running" PD
show squeue -h -j "$running" -O State,RestartCnt,PriorityLong
show scontrol requeuehold State=SpecialExit "$failed"
show squeue -h -j "$failed" -o '%T %t'
show scontrol update JobId="$completed" Comment=late
scancel --me

stubborn=$(submit --wrap 'trap "" TERM; echo up >stubborn; sleep 300')
yielding=$(submit --wrap 'echo up >yielding; exec sleep 300')
until_prints $'up\nup' cat stubborn yielding
scancel --me
drain
show squeue -h -t all -j "$stubborn,$yielding" -S i -O State,exit_code
