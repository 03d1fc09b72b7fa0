# shellcheck shell=bash
sbatch --quiet --wait --time=5 --wrap 'sleep 1'
# A small trace stands in for the archive's.
hpcsched simulate --workload lublin --jobs 200 --policy easy --swf KTH-SP2.swf >/dev/null
gzip KTH-SP2.swf
