# shellcheck shell=bash
# Proportional memory of all the daemons of an idle 64-node cluster that has run a job.
# cluster: --nodes $((64 * SCALE))
# unit: bytes
measure() { sample_memory 'slurmctld|slurmd|munged|hpcsched.*'; }
