# shellcheck shell=bash
# A throw-away copy of a bare Debian 12, for the trials that install packages. They need root, and
# this machine's network for apt.
# shellcheck source=lib.bash
source "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

# copy_bare BARE_ROOT: sets `root`. Where BARE_ROOT is missing, it is made first.
copy_bare() {
  ((EUID == 0)) || die "this needs root"
  if [[ ! -e $1 ]]; then
    "$here/../../scripts/install-packages" bare
    debootstrap --variant=minbase bookworm "$1"
  fi
  root=$scratch/root
  cp -a "$1" "$root"
  cp /etc/hosts /etc/resolv.conf "$root/etc"
  # No package may start its service on this machine's network.
  install -m 755 <(printf '#!/bin/sh\nexit 101\n') "$root/usr/sbin/policy-rc.d"
}

# inside COMMAND...: runs it in the copy. Its mounts and processes end with it.
inside() {
  # Unlike chroot, pivot_root leaves the tests able to make namespaces of their own.
  unshare --mount --pid --fork --kill-child sh -ec '
    mount --bind "$0" "$0"
    cd "$0"
    mount -t proc proc proc
    mount --rbind /dev dev
    mount --rbind /sys sys
    pivot_root . mnt
    umount --lazy /mnt
    cd /
    exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 \
      bash -c "\"\$@\"; exit" init "$@"' "$root" "$@"
}
