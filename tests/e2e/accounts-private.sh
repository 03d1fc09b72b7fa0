#!/usr/bin/env bash
# PrivateData holds in every view, and operators and coordinators have their rights and no more.
# cluster: --nodes 1 --accounting --set PrivateData=jobs,usage,users,accounts --set PriorityType=priority/multifactor
source "$(dirname "$0")/lib.bash"
need setpriv
((EUID == 0)) || skip "only root can act as other users"
chmod 1777 .
as() { setpriv --reuid "$1" --regid "$(id -g "$1")" --init-groups "${@:2}"; }

check "set-up" sacctmgr -iQ <<EOT
add account secret,other
add user nobody,bin Account=secret
add user daemon Account=other
add coordinator Account=secret Names=bin
EOT
running=$(as nobody sbatch --parsable -J secret -o /dev/null --exclusive=user -c "$(sinfo -ho %c)" --wrap 'srun sleep 600')
waiting=$(as nobody sbatch --parsable -J secret -o /dev/null --wrap true)
eventually "the step runs" "$running.0" squeue -h -j "$running.0" -s -o %i

telltale="secret|nobody|UserId=$(id -u nobody)"
views=("squeue -t all" "squeue -s" "scontrol show job" "scontrol show step" "sacct -a" "sprio -l"
  "sshare -a" "sacctmgr show assoc" "sacctmgr show user" "sacctmgr show account" "sacctmgr dump file=-"
  "scontrol show assoc_mgr")
for view in "${views[@]}"; do
  read -ra words <<<"$view"
  expect_eq "a stranger's $view" 0 "$(as daemon "${words[@]}" 2>&1 | grep -cE "$telltale")"
  expect_match "the coordinator's $view" "$telltale" "$(as bin "${words[@]}" 2>&1)"
done
limits=$(as daemon scontrol show assoc_mgr flags=qos)
expect_match "a QOS's total is no secret" 'GrpSubmitJobs=N\(2\)' "$limits"
expect_match "but its users are" 'No Users' "$limits"
expect_match "except oneself" 'MaxSubmitJobsPU=N\(2\)' "$(as nobody scontrol show assoc_mgr flags=qos)"
expect_eq "a stranger's sdiag" 0 "$(as daemon sdiag | grep -c nobody)"
expect_eq "a stranger's sstat" 0 "$(as daemon sstat -a -j "$running" 2>&1 | grep -c "^$running\.0")"
expect_exit "a stranger's why" 1 'there is no job' as daemon hpcsched why "$waiting"
expect_exit "by its id" 1 'Invalid job id' as daemon squeue -j "$running"
for attempt in "scancel -v" "scancel -v --name=other" "scontrol hold" "scontrol write batch_script" \
  "scontrol update Comment=x JobId=" "hpcsched rerun" "srun --overlap --jobid="; do
  tell() {
    local words
    read -ra words <<<"${attempt/%[^=]/& }$1"
    [[ $attempt == srun* ]] && words+=(true)
    as daemon "${words[@]}" 2>&1 | sed "s/\b$1\b/ID/g"
  }
  expect_eq "$attempt does not tell that the job exists" "$(tell 999)" "$(tell "$running")"
done
expect_match "nor does a node tell whose it is" 'Owner=N/A' "$(as daemon scontrol show node)"
expect_match "but to the coordinator" 'Owner=nobody' "$(as bin scontrol show node)"

expect_exit "a user edits" 1 'permission denied' as nobody sacctmgr -i modify user nobody set Fairshare=9
expect_exit "a coordinator edits" 0 Modified as bin sacctmgr -i modify user nobody set Fairshare=9
expect_exit "but not their own account" 1 'permission denied' as bin sacctmgr -i modify account secret set Fairshare=9
check "a coordinator cancels" as bin scancel "$waiting"
expect_eq "it is cancelled" CANCELLED "$(job_state "$waiting")"

check "make an operator" sacctmgr -iQ modify user daemon set AdminLevel=Operator
expect_eq "an operator sees all" secret "$(as daemon squeue -h -j "$running" -o %j)"
expect_exit "but does not reconfigure" 1 'permission denied' as daemon scontrol reconfigure
expect_exit "nor removes a crontab" 1 'permission denied' as daemon scrontab -u nobody -r
check "make an administrator" sacctmgr -iQ modify user daemon set AdminLevel=Admin
check "who does" as daemon scontrol reconfigure
check "and may remove one" as daemon scrontab -u nobody -r
expect_exit "but runs nothing as another user" 1 'permission denied' as daemon srun --jobid "$running" --overlap true
check "and cancels" as daemon scancel "$running"
