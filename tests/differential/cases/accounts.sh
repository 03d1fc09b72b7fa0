# shellcheck shell=bash
# sacctmgr and sshare.
# cluster: --accounting --set PriorityType=priority/multifactor

# What a change says about itself is not compared, only what it leaves.
change() { sacctmgr -i "$@" >/dev/null; }
show change add qos quick Priority=10 MaxWall=1:00:00 MaxTRESPerUser=cpu=4
show change add account science Fairshare=30 GrpJobs=9
show change create account physics Parent=science GrpTRES=cpu=8
show change add account arts Fairshare=10
show change add user nobody Account=physics,arts DefaultAccount=physics MaxJobs=2
show change modify user where name=nobody account=physics set QOS=normal,quick DefaultQOS=quick MaxSubmitJobs=5
show change modify account where name=arts set MaxWall=2-0 MaxTRES=node=1
show sacctmgr show account
show sacctmgr -P list user format=User,DefaultAccount,AdminLevel
show sacctmgr -n -p show user nobody withassoc format=User,Account,MaxJobs,MaxSubmitJobs,QOS,DefaultQOS
show sacctmgr -P show association format=Account,User,ParentName,Fairshare,GrpJobs,GrpTRES,MaxWall,MaxTRES
show sacctmgr show qos format=Name,Priority,MaxWall,MaxTRESPerUser
show sacctmgr -n -P show cluster format=Cluster

until_prints 2 sh -c 'sshare -anP -o User | grep -c nobody'
shares() { sshare -o Account,User,RawShares,NormShares,RawUsage "$@"; }
show shares
show shares -a -P
show shares -n -A science
show shares -P -u nobody
show shares -P -U
titles() { sshare "$@" | head -n2; }
show titles
show titles -l

show change delete user nobody account=arts
show change remove account arts
show change delete qos nothing
show sacctmgr -n -P show association format=Account,User
