#!/usr/bin/env bash
# Nodes, reservations, accounts, users, associations and QOS through slurmrestd.
# cluster: --nodes 2 --gpus 1 --accounting --set Licenses=solver:4 --set MaxNodeCount=3
source "$(dirname "$0")/lib.bash"
source "$(dirname "$0")/rest.bash"
serve "unix:$PWD/rest"
token=$(token_of lifespan=3600)
me=$(id -un)

for path in slurm/{ping,diag,licenses,shares,jobs/,nodes,node/n1,partitions,partition/main,reservations,reconfigure} \
  slurmdb/{ping,diag,config,jobs,accounts,account/root,users,user/root,associations,qos,qos/normal,tres,clusters}; do
  accepted "GET $path" GET "$path"
done
expect_eq "another version is plain text" "404 Unable" "$(call GET /slurm/v0.0.43/ping) $(head -c6 answer)"
expect_eq "another method" 405 "$(call PUT slurm/jobs)"
refused "what it lacks" 501 'only a label' DELETE slurmdb/wckey/1
refused "a configured node" 409 'is in slurm.conf' DELETE slurm/node/n1
refused "no node's line" 400 'begins with NodeName' POST slurm/new/node '{"node_conf": "CPUs=1"}'
accepted "a new node" POST slurm/new/node '{"node_conf": "NodeName=x1 CPUs=3 State=FUTURE"}'
expect_match "is there" 'CPUTot=3 .*DYNAMIC_NORM' "$(scontrol -o -F show node x1)"
accepted "and is deleted" DELETE slurm/node/x1
refused "once" 404 'no node x1' DELETE slurm/node/x1
refused "a missing node" 404 'Failure to query node n9' GET slurm/node/n9
expect_match "YAML" "200 pings:" "$(call GET slurm/ping '' -H 'Accept: application/yaml') $(grep -o '^pings:' answer)"

accepted "a drain" POST slurm/node/n1 '{"state": ["DRAIN"], "reason": "fan", "features": ["a", "b"], "weight": {"set": true, "number": 5}}'
expect_eq "the node" "drained fan a,b 5" "$(sinfo -h -n n1 -o '%T %E %f %w')"
refused "without a reason" 400 reason POST slurm/node/n2 '{"state": ["DOWN"]}'
refused "a state that follows" 400 'Invalid node state' POST slurm/node/n2 '{"state": ["MIXED"]}'
accepted "a resume" POST slurm/nodes '{"name": ["n1"], "state": ["RESUME"]}'
accepted "IDLE, in service already" POST slurm/node/n1 '{"state": ["IDLE"]}'
expect_eq "it is back" idle "$(sinfo -h -n n1 -o %T)"

accepted "a reservation" POST slurm/reservation "{\"name\": \"r\", \"start_time\": {\"set\": true, \"number\": 4102444800},
  \"duration\": 60, \"node_list\": [\"n1\"], \"users\": [\"$me\"], \"flags\": [\"MAINT\"]}"
accepted "a change" POST slurm/reservations '{"reservations": [{"name": "r", "duration": 30, "flags": ["DURATION_PLUS", "NO_MAINT"]}]}'
expect_eq "what it is" "[4102444800,4102450200,\"n1\",\"$me\",false]" \
  "$(got slurm/reservation/r '.reservations[0] | [.start_time.number, .end_time.number, .node_list, .users, any(.flags[]; . == "MAINT")]')"
refused "one for nobody" 400 'no user' POST slurm/reservation '{"start_time": 4102444800, "duration": 5, "node_count": 1, "users": ["no-such-user"]}'
accepted "its removal" DELETE slurm/reservation/r
refused "it is gone" 404 'reservation is invalid' GET slurm/reservation/r

show() { sacctmgr -nP show "$@" | xargs; }
accepted "QOS" POST slurmdb/qos '{"qos": [{"name": "fast", "priority": {"set": true, "number": 7}, "flags": ["DENY_LIMIT"],
  "preempt": {"list": ["slow"], "exempt_time": 90}, "limits": {"max": {"wall_clock": {"per": {"job": 60}},
  "tres": {"per": {"user": [{"type": "cpu", "count": 4}, {"type": "gres", "name": "gpu", "count": 1}]}}}}},
  {"name": "slow", "preempt": {"mode": ["CANCEL"]}}]}'
expect_eq "as sacctmgr shows it" '7|DenyOnLimit|slow|00:01:30|01:00:00|cpu=4,gres/gpu=1' \
  "$(show qos fast format=Priority,Flags,Preempt,PreemptExemptTime,MaxWall,MaxTRESPU)"
expect_eq "by its mode" '["slow"]' "$(got 'slurmdb/qos?preempt_mode=CANCEL' '[.qos[].name]')"
accepted "an account" POST slurmdb/accounts '{"accounts": [{"name": "science", "description": "all of it", "organization": "lab"}]}'
accepted "one below it" POST slurmdb/accounts_association \
  '{"association_condition": {"accounts": ["physics"], "association": {"parent": "science", "grpjobs": 9}}}'
accepted "a user alone" POST slurmdb/users '{"users": [{"name": "ada", "administrator_level": ["Operator"]}]}'
accepted "her association" POST slurmdb/associations '{"associations": [{"account": "physics", "user": "ada", "shares_raw": 4,
  "qos": ["fast"], "default": {"qos": "fast"}, "max": {"jobs": {"active": {"set": true, "number": 2}}}}]}'
accepted "a user with one" POST slurmdb/users_association \
  '{"association_condition": {"users": ["bob"], "accounts": ["physics", "science"]}, "user": {"defaultaccount": "science"}}'
expect_eq "the users" 'ada|physics|Operator bob|science|None' "$(show user ada,bob format=User,DefaultAccount,Admin)"
expect_eq "the associations" '|science|1|9||normal ada||4||2|fast bob||1|||normal' \
  "$(show assoc Account=physics format=User,ParentName,Fairshare,GrpJobs,MaxJobs,QOS)"
expect_eq "a filter" '["physics","science"]' "$(got 'slurmdb/associations?user=bob' '[.associations[].account] | sort')"
expect_eq "a filter of the specification's spelling" '["science"]' \
  "$(got 'slurmdb/associations?user=bob&Filter%20to%20only%20defaults=true' '[.associations[].account]')"

for listing in qos 'accounts?WithAssociations&WithCoordinators' 'users?with_assocs' associations; do
  before=$(got slurmdb/config 'del(.meta)')
  got "slurmdb/$listing" . >posted
  expect_eq "posting $listing as they came" 200 "$(call POST "slurmdb/${listing%\?*}" @posted)"
  expect_eq "changes nothing of $listing" "$before" "$(got slurmdb/config 'del(.meta)')"
done

refused "all or none" 400 "doesn't exist" POST slurmdb/associations \
  '{"associations": [{"account": "science", "user": "ada"}, {"account": "missing", "user": "ada"}]}'
expect_eq "so none" physics "$(show assoc User=ada format=Account)"
refused "a missing user drops the others too" 404 'Nothing modified' POST slurmdb/users \
  '{"users": [{"name": "cy"}, {"name": "new", "old_name": "missing"}]}'
expect_eq "adding twice is no error" 200 \
  "$(call POST slurmdb/users_association '{"association_condition": {"users": ["bob"], "accounts": ["science"]}}')"
refused "a user's default QOS" 501 associations POST slurmdb/users '{"users": [{"name": "ada", "default": {"qos": 1}}]}'
refused "an empty user is not the account" 400 empty DELETE 'slurmdb/associations?account=physics&user='
refused "an account with users is more than one" 400 'fit 3' \
  DELETE "slurmdb/association?id=$(show assoc Account=physics User= format=ID)"
refused "no condition" 400 'No conditions' DELETE slurmdb/associations
refused "a mistyped one" 400 usr DELETE 'slurmdb/associations?account=physics&usr=bob'
refused "more than one" 400 'fit 2' DELETE 'slurmdb/association?user=bob'
accepted "one association" DELETE 'slurmdb/association?user=bob&account=physics'
expect_eq "the other stays" science "$(show assoc User=bob format=Account)"
accepted "a user" DELETE slurmdb/user/ada
accepted "an account" DELETE slurmdb/account/physics
accepted "a QOS" DELETE slurmdb/qos/fast
refused "twice" 404 'Nothing deleted' DELETE slurmdb/qos/fast
expect_eq "what is left" 'root science / normal slow' "$(show account format=Account) / $(show qos format=Name)"
