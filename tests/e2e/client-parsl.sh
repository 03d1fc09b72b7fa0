#!/usr/bin/env bash
# The real parsl, unmodified, gets its work done.
# cluster: --nodes 2 --gpus 2
source "$(dirname "$0")/clients/lib.bash"

drive parsl use_parsl.py
