#!/usr/bin/env bash
# The real submitit, unmodified, gets its work done.
# cluster: --nodes 2 --gpus 2
source "$(dirname "$0")/clients/lib.bash"

drive submitit use_submitit.py
