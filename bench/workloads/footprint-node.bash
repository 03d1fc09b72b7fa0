# shellcheck shell=bash
# Proportional memory of the daemons that one compute node needs, idle after a job.
# cluster: --nodes 1
# unit: bytes
measure() { sample_memory 'slurmd|munged|hpcsched-node|hpcsched-step'; }
