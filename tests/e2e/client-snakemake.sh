#!/usr/bin/env bash
# The real Snakemake, unmodified, runs a workflow's rules as jobs.
source "$(dirname "$0")/lib.bash"
need snakemake
[[ ${CLIENTS_PYTHON:-} ]] || skip "it polls for most of a minute, so only scripts/test-clients runs it"

cat >Snakefile <<'RULES'
rule all:
    input: expand("{name}.txt", name=["a", "b"])

rule part:
    output: "{name}.txt"
    threads: 2
    resources: mem_mb=500, runtime=5
    shell: "echo $SLURM_JOB_PARTITION $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE > {output}"
RULES
expect_exit "the workflow ends well" 0 '3 of 3 steps' \
  env USER="$(id -un)" XDG_CACHE_HOME="$PWD/cache" timeout 240 snakemake --slurm --jobs 2
expect_eq "each rule had its resources" "main 2 500 main 2 500" "$(cat a.txt b.txt | xargs)"
