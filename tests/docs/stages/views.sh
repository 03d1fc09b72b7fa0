# shellcheck shell=bash
# cluster: --nodes 4 --set FirstJobId=12 --set 'PartitionName=long Nodes=ALL'
need jq
job=$(sbatch --parsable --hold --time=10 --wrap true)
export job
