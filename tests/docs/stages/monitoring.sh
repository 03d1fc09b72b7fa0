# shellcheck shell=bash
# cluster: --nodes 3 --set RebootProgram=/bin/true
export SLURMD_NODENAME=n3
# A job keeps the nodes from rebooting at once.
salloc --quiet --no-shell --nodelist 'n[1-2]'
