#!/usr/bin/env bash
# A request has the rights of its token's user, whoever started slurmrestd, and none without one.
# cluster: --nodes 1 --accounting --set PrivateData=jobs
source "$(dirname "$0")/lib.bash"
source "$(dirname "$0")/rest.bash"
((EUID == 0)) || skip "it needs root"
need setpriv python3
as() { setpriv --reuid "$1" --regid "$(id -g "$1")" --init-groups "${@:2}"; }
chmod 1777 .
serve "unix:$PWD/rest"
expect_eq "it gives up root" "$(id -u nobody)" "$(awk '/^Uid/ { print $2 }' "/proc/$rest_pid/status")"

token=a.b.c refused "before there is a key" 401 'no key' GET slurm/ping
expect_match "a token" '^SLURM_JWT=[-_A-Za-z0-9]+\.[-_A-Za-z0-9]+\.[-_A-Za-z0-9]+$' "$(as daemon scontrol token)"
expect_exit "another user's" 1 'only root and SlurmUser' as daemon scontrol token username=root
expect_exit "nobody's at all" 1 'there is no user' scontrol token username=no-such-user
expect_exit "a lifespan" 1 'Invalid lifespan' scontrol token lifespan=0
root=$(token_of lifespan=3600) owner=$(token_of username=daemon) other=$(token_of username=bin)
follow() { curl -sN -m 60 --unix-socket rest -H "X-SLURM-USER-TOKEN: $1" http://localhost/hpcsched/v1/events; }
follow "$(token_of lifespan=2)" >brief &
check "accounts" sacctmgr -iQ add user daemon,bin Account=root
check "an administrator by level" sacctmgr -iQ add user sys Account=root AdminLevel=Administrator
expect_exit "who is not root" 1 'only root and SlurmUser' as sys scontrol token username=root
token=$(token_of username=sys) refused "nor acts for root" 401 'another user' GET slurm/ping '' -H 'X-SLURM-USER-NAME: root'

token=$owner
job=$(submit '{standard_output: "out"}' $'#!/bin/sh\nid; exec sleep 600')
eventually "the job is the token's user's" "$(id daemon)" cat out
refused "no priority" 403 '' POST slurm/job/submit "$(job_body '{priority: 99999}')"
refused "no administrator's comment" 403 '' POST slurm/job/submit "$(job_body '{admin_comment: "x"}')"

token=$other
expect_eq "PrivateData holds" '[] []' "$(got slurm/jobs .jobs) $(got "slurmdb/job/$job" .jobs)"
refused "cancelling another's job" 404 'Invalid job id' DELETE "slurm/job/$job"
refused "changing it" 404 'Invalid job id' POST "slurm/job/$job" '{"name": "mine"}'
refused "as its owner" 401 'another user' DELETE "slurm/job/$job" '' -H 'X-SLURM-USER-NAME: daemon'
accepted "one's own name" GET slurm/ping '' -H 'X-SLURM-USER-NAME: bin'
refused "a node" 403 denied POST slurm/node/n1 '{"state": ["DRAIN"], "reason": "x"}'
refused "a reconfigure" 403 denied GET slurm/reconfigure
refused "a level" 403 denied POST slurmdb/users '{"users": [{"name": "bin", "administrator_level": ["Administrator"]}]}'
refused "a new user" 403 denied POST slurmdb/users '{"users": [{"name": "eve"}]}'
expect_eq "the job is untouched" RUNNING "$(job_state "$job")"

token=$root
refused "root, as another user, has that user's rights" 404 'Invalid job id' DELETE "slurm/job/$job" '' -H 'X-SLURM-USER-NAME: bin'
refused "an empty name is not root" 401 name GET slurm/ping '' -H 'X-SLURM-USER-NAME;'
refused "nor are two names" 401 'no user' GET slurm/ping '' -H 'X-SLURM-USER-NAME: root' -H 'X-SLURM-USER-NAME: bin'
accepted "root, as the owner" DELETE "slurm/job/$job" '' -H 'X-SLURM-USER-NAME: daemon'
expect_eq "who that was" daemon "$(jq -r .meta.client.user answer)"
accepted "a change in an administrator's name" POST slurmdb/accounts '{"accounts": [{"name": "lab"}]}' -H 'X-SLURM-USER-NAME: sys'
expect_eq "it is on record as that user's" sys "$(sacctmgr -nP show transactions format=Actor | tail -n1)"
token='' refused "no token" 401 'no token' GET slurm/ping
token='' refused "not even for a page that is not there" 401 'no token' GET /nowhere

# A stream ends with its token.
token=$(token_of lifespan=infinite)
expect_eq "for ever" 200 "$(call GET slurm/ping)"
eventually "a token that expires" 1 grep -c 'has expired' brief
follow "$root" >stream &
eventually "a stream" id: head -c3 stream

# A portal signs its own, as RFC 7515 says.
(umask 077 && head -c32 /dev/urandom >key)
echo "AuthAltTypes=auth/jwt AuthAltParameters=jwt_key=$PWD/key,max_token_lifespan=100,userclaimfield=login" >>"$SLURM_CONF"
check "another key" scontrol reconfigure
eventually "the stream ends with the old one" 1 grep -c '^event: error' stream
token=$root refused "as do its tokens" 401 'not signed' GET slurm/ping
# sign CLAIMS [ALGORITHM]
sign() {
  python3 - "$1" "${2:-HS256}" <<'END'
import base64, hmac, json, sys
def part(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
claims, algorithm = sys.argv[1:]
header = {"typ": "JWT"} if algorithm == "absent" else {"alg": algorithm, "typ": "JWT"}
text = part(json.dumps(header).encode()) + "." + part(claims.encode())
with open("key", "rb") as key:
    mac = hmac.digest(key.read(), text.encode(), "sha512" if algorithm == "HS512" else "sha256")
print(text + "." + ("" if algorithm == "none" else part(mac)))
END
}
good='{"sun": "daemon", "exp": 4102444800}'
for claims in "$good" '{"login": "daemon", "exp": 4102444800.5}'; do
  expect_eq "$claims" '"daemon"' "$(token=$(sign "$claims") got slurm/ping .meta.client.user)"
done
for algorithm in none absent HS512 RS256 ES256; do
  token=$(sign "$good" $algorithm) refused "the algorithm $algorithm" 401 'not signed' GET slurm/ping
done
while IFS='|' read -r claims why; do
  token=$(sign "$claims") refused "$claims" 401 "$why" GET slurm/ping
done <<'END'
{"sun": "daemon"}|no claim exp
{"sun": "daemon", "exp": 1}|expired
{"sun": "daemon", "exp": "nan"}|not a time
{"sun": "daemon", "exp": 4102444800, "nbf": 4102444000}|not valid yet
{"sun": 0, "exp": 4102444800}|names no user
{"sun": "0", "exp": 4102444800}|no user 0
{"sun": "root\u0000x", "exp": 4102444800}|
[]|
END
signed=$(sign "$good")
for token in "${signed%.*}." "${signed%?????}" "${signed}A" "${signed%%.*}.$(cut -d. -f2 <<<"$root").${signed##*.}" .. "$signed.x"; do
  refused "an altered token" 401 '' GET slurm/ping
done
expect_exit "max_token_lifespan" 1 'is 100 seconds' as daemon scontrol token lifespan=101
expect_eq "it cuts the default" 100 \
  "$(as daemon scontrol token | cut -d. -f2 | tr _- /+ | base64 -d 2>/dev/null | jq '.exp - .iat')"
chmod 644 key
sed -i 's/userclaimfield=login/disable_token_creation/' "$SLURM_CONF"
check "a key that all can read" scontrol reconfigure
token=$signed refused "is no key" 401 'no key' GET slurm/ping
expect_exit "and root hears why" 1 'others can read' scontrol token
expect_exit "disable_token_creation" 1 disable_token_creation as daemon scontrol token

token=$root call GET "/slurm/v0.0.44/job/$root?x=$root" >/dev/null
check "requests are logged" grep -q '404 for DELETE slurm/job/{} by bin' rest.log
expect_eq "no token is" "" "$(grep -rl -e "${root##*.}" -e "${owner##*.}" rest.log "${SLURM_CONF%/*}"/{log,state})"
