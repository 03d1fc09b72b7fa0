# shellcheck shell=bash
# cluster: --nodes 1
at_exit hpcsched down
