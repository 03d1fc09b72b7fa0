# shellcheck shell=bash
# cluster: --nodes 2
sbatch --quiet --exclusive --time=46 --nodelist=n2 --wrap 'sleep 600'
sbatch --quiet --exclusive --time=60 --nodes=2 --wrap true
sbatch --quiet --exclusive --time=2:00:00 --job-name=train --wrap true
sbatch --quiet --wait --time=10 --job-name=fit --wrap 'kill -SEGV $$'
eventually "job 3 waits for job 2" Priority squeue -h -j 3 -o %r
