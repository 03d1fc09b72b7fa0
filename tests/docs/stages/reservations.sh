# shellcheck shell=bash
# cluster: --nodes 4
