#!/usr/bin/env bash
# Runs the "$ " lines of the transcripts, in order, on one cluster. Below each stands its standard
# output, then its standard error after "! ", then its status after "? " unless that is 0.
# Start it with check_output.
# cluster: --nodes 4 --cpus 4 --mem 8000 --gpus 2 --accounting
# cluster: --set ClusterName=lab --set Licenses=matlab:2 --set PriorityType=priority/multifactor
# cluster: --set PriorityWeightAge=0 --set PriorityWeightQOS=1000 --set PriorityWeightJobSize=100
# cluster: --set 'PartitionName=short Nodes=n[1-2] MaxTime=30'
source "$(dirname "$0")/../e2e/lib.bash"
transcripts=$(dirname "$0")/transcripts
umask 022
version=$(hpcsched --version | sed 's/.* //; s/\./\\./g')

# What differs from run to run in any output. Times keep their width.
masked() {
  sed -E -e "s|$PWD|/WORK|g; s|${SLURM_CONF%/*}|/CLUSTER|g" \
    -e 's/[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}/YYYY-MM-DDThh:mm:ss/g' \
    -e 's/\b[A-Z][a-z]{2} [A-Z][a-z]{2} [ 0-9][0-9] [0-9:]{8} [0-9]{4}\b/Day Mon DD hh:mm:ss YYYY/g' \
    -e 's/\b(ada|lab)\([0-9]+\)/\1(ID)/g; s/ UserId=[0-9]+/ UserId=ID/; s/\b[12][0-9]{9}\b/EPOCH/g' \
    -e 's/(AllocNode:Sid|SrunHost:Pid)=[^ ]*/\1=HOST:PID/; s/^( *OS=).*/\1.../' \
    -e "s/\b$version\b/VERSION/"
}

# The transcripts pipe through these what else depends on the moment or the machine.
clocks() { masked | sed -E 's/ [0-9]:[0-9]{2} / m:ss /g; s/\b00:0[0-9]:[0-9]{2}\b/hh:mm:ss/g'; }
numbers() { masked | sed -E 's/([0-9]+-)?[0-9]+([.:][0-9]+)*[KMG]?/N/g; s/[ \t]+/ /g'; }
values_of() { sed -E "s/\b($1)=[^ ]*/\1=.../g; s/(\"?\b($1)\"?: )[^,]*/\1.../"; }
# JSON as the path and type of each of its values. `meta` is shown in full elsewhere.
shape() {
  jq -r 'del(.meta?) | paths as $path | [($path | map(numbers = "[]") | join(".")), (getpath($path) | type)] | join(" ")' |
    sort -u
}
need jq

# await EXPECTED COMMAND...
await() { eventually "${*:2}" "$@"; }

replay() {
  local line status
  while IFS= read -r -u 3 line; do
    [[ $line == '$ '* ]] || continue
    echo "$line"
    eval "${line#'$ '}" >../stdout 2>../stderr 3<&-
    status=$?
    masked <../stdout
    masked <../stderr | sed 's/^/! /'
    ((status == 0)) || echo "? $status"
  done 3<"$1"
}

for transcript in "$transcripts"/*.txt; do
  replay "$transcript" >../replayed
  if [[ $UPDATE == --update ]]; then cp ../replayed "$transcript"; fi
  check "${transcript##*/}" diff -u "$transcript" ../replayed
done
