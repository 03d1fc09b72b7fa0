#!/usr/bin/env bash
# The real dask_jobqueue, unmodified, gets its work done.
# cluster: --nodes 2 --gpus 2
source "$(dirname "$0")/clients/lib.bash"

drive dask_jobqueue use_dask.py
