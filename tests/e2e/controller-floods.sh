#!/usr/bin/env bash
# One user's idle connections, unread answers or endless requests do not shut out another user.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"
need setpriv prlimit
((EUID == 0)) || skip "only root can act as two users"
chmod 1777 .
cp "$BUILD_DIR/tests/e2e/programs/flood" .
dir=$PWD/cluster

# With few descriptors, the limit on a user's connections is soon reached.
at_exit hpcsched down --dir "$dir"
eval "$(prlimit --nofile=1024:1024 hpcsched up --dir "$dir" --nodes 1 --cpus 2)"
sbatch -Q -H --array=1-1000 --wrap true
as() { setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups "${@:2}"; }

for kind in connections queries requests; do
  setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups ./flood $kind >$kind.out &
  flood=$!
  eventually "the flood of $kind is under way" flooding cat $kind.out
  expect_eq "another user's job runs during the flood of $kind" daemon "$(as daemon timeout 60 srun -Q id -un)"
  check "another user's squeue answers" as daemon timeout 60 squeue -h -u daemon
  if [[ $kind == connections ]]; then
    expect_exit "the flooding user is told the limit" 1 'connections to the controller, which is the limit' \
      as nobody squeue
  fi
  check "the flood was still going" kill $flood
  wait $flood 2>/dev/null
done
check "the flooding user is served again" as nobody squeue -h -u nobody
