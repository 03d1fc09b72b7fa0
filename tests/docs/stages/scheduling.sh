# shellcheck shell=bash
# cluster: --nodes 4
stand_in job.sh
