# shellcheck shell=bash
# Hosts on one bridge. Each has its own network, name, /etc, /run and /var/spool, and the build as
# /usr/local/bin. They share the test's folder, as hosts share users' homes.
# shellcheck source=tests/e2e/lib.bash
source "$(dirname "${BASH_SOURCE[0]}")/../e2e/lib.bash"
need ip nft nsenter setpriv python3
unset SLURM_CONF

export HOSTS_DIR=$e2e_root/hosts
mkdir "$HOSTS_DIR"
chmod 1777 .
cp -r "$SOURCE_DIR/tests/multihost/stand-ins" "$e2e_root/"
PATH=$e2e_root/stand-ins:$PATH

# make_hosts NAME...: the last is known by its IPv6 address alone, where the kernel has IPv6.
make_hosts() {
  local host number=0 names=$'127.0.0.1 localhost\n' families=4
  [[ ! -e /proc/net/if_inet6 ]] || families=46
  if ! { ip link add switch up type bridge && nft list ruleset; }; then
    skip "this kernel has no bridges or no nftables"
  fi
  for host; do
    ((++number < $#)) || families=${families: -1}
    [[ $families != *4* ]] || names+="10.7.0.$number $host"$'\n'
    [[ $families != 6 && $host != ctl2 || $families != *6 ]] || names+="fd07::$number $host"$'\n'
  done
  number=0
  for host; do make_host "$host" $((++number)) "$names" || return; done
}

make_host() {
  local dir=$HOSTS_DIR/$1 holder
  mkdir -p "$dir"/{run,spool}
  cp -a /etc "$dir/"
  rm -rf "$dir"/etc/{slurm,hosts,resolv.conf}
  printf %s "$3" >"$dir/etc/hosts"
  echo 'hosts: files' >"$dir/etc/nsswitch.conf"
  unshare --net --mount --uts sleep infinity &
  holder=$!
  disown
  echo "$holder" >"$dir/pid"
  until [[ $(<"/proc/$holder/comm") == sleep ]]; do sleep 0.01; done
  ip link add "to-$1" up master switch type veth peer name eth0 netns "$holder"
  on "$1" bash -e <<END
hostname $1
mount --bind "$dir/etc" /etc
mount --bind "$dir/run" /run
mount --bind "$dir/spool" /var/spool
mount --bind "$BUILD_DIR/bin" /usr/local/bin
ip link set lo up
ip link set eth0 up
ip address add 10.7.0.$2/24 dev eth0
[[ ! -e /proc/net/if_inet6 ]] || ip address add fd07::$2/64 dev eth0 nodad
END
}

# as_user HOST COMMAND...
as_user() { on "$1" setpriv --reuid nobody --regid nogroup --groups users env "HOME=$PWD" "${@:2}"; }
user() { as_user login "$@"; }

# follow TITLE: runs the commands in that section of the administrator's guide.
follow() {
  local line host who block='' blocks=0
  while IFS= read -r line; do
    if [[ $line != '```' ]]; then
      block+=$line$'\n'
      continue
    fi
    [[ $block =~ '# On '([a-z0-9]+)', as '(root|a\ user) ]] || fail "a block in '$1' names no host"
    host=${BASH_REMATCH[1]} who=as_user
    [[ ${BASH_REMATCH[2]} != root ]] || who=on
    check "the guide: $1" "$who" "$host" bash -ec "$block" </dev/null
    block='' blocks=$((blocks + 1))
  done < <(sed -n "/^## $1\$/,/^## /p" "$SOURCE_DIR/docs/administration.md" |
    sed -n '/^```sh$/,/^```$/p' | grep -v '^```sh$')
  check "the guide has commands in '$1'" test "$blocks" -gt 0
}

# cut_off HOST [MATCH]: drops its packets, or those that match, in both directions until `mend`.
cut_off() {
  on "$1" nft -f - <<END
table inet cut {
  chain in { type filter hook input priority 0; iifname eth0 ${2:-} drop; }
  chain out { type filter hook output priority 0; oifname eth0 ${2:-} drop; }
}
END
}
mend() { on "$1" nft delete table inet cut; }

# journal HOST UNIT
journal() { cat "$HOSTS_DIR/$1/run/units/hpcsched-$2.log"; }
# in_journal HOST UNIT TEXT: prints yes or no.
in_journal() { if journal "$1" "$2" | grep -F "$3" >/dev/null; then echo yes; else echo no; fi; }

show_journals_after_failure() {
  grep -q failed "$e2e_root/tally" && tail -n 30 "$HOSTS_DIR"/*/run/units/hpcsched-{controller,node}.log
}
at_exit show_journals_after_failure
