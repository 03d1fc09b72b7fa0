#!/usr/bin/env bash
# A program launches heterogeneous, GPU and MPI steps through the library, as srun does.
# cluster: --nodes 2 --cpus 4 --gpus 2
source "$(dirname "$0")/lib.bash"

api() { "$BUILD_DIR/tests/e2e/programs/launch_api" "$@" | xargs; }
expect_eq "components, ranks and GPUs" "0@n1: none 1@n2: 0 2@n2: 1 status 0" \
  "$(api heterogeneous sh -c 'echo ${CUDA_VISIBLE_DEVICES-none}')"
expect_eq "input beyond the window" "0@n1: 20971520 status 0" "$(api feed | sed 's/@n2/@n1/')"
expect_match "a signal" ': heard status 4$' "$(api signal)"
expect_eq "a cancel" "status 143" "$(api cancel)"
check "a handle is dropped" api drop
eventually "and its job ends" "" squeue -h

need mpicc.mpich
mpicc.mpich "$SOURCE_DIR/tests/e2e/steps/all_reduce.c" -o sum
expect_eq "MPI" "0@n1: size=3 sum=3 status 0" "$(UCX_TLS=posix,self api heterogeneous ./sum)"
