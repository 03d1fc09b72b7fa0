#!/usr/bin/env bash
# `cmake --install` gives programs that run a job, and leaves another workload manager's alone.
# cluster: --nodes 1
source "$(dirname "$0")/lib.bash"
prefix="$PWD/a prefix"
mkdir -p "$prefix/bin"
echo theirs >"$prefix/bin/squeue"

for attempt in first second; do
  expect_exit "the $attempt install" 0 "Leaving another program's .*/squeue" \
    cmake --install "$BUILD_DIR" --prefix "$prefix"
done
expect_eq "their command" theirs "$(<"$prefix/bin/squeue")"
expect_match "ours" hpcsched "$("$prefix/bin/sbatch" --help)$("$prefix/bin/sbatch" --version)"
expect_eq "a job runs" 'n1 n2' "$("$prefix/bin/hpcsched" run -- srun -N2 printenv SLURMD_NODENAME | sort | xargs)"
check "the units are there" test -s "$prefix/lib/systemd/system/hpcsched-node.service"
