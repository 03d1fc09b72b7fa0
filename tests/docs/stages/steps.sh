# shellcheck shell=bash
# cluster: --nodes 4 --gpus 4
stand_in solver train leader worker

# The page's later lines are typed into the shell that salloc opens.
salloc() {
  command salloc "$@" bash -c 'export -p | sed -n "s/^declare -x SLURM_/export SLURM_/p" >new.env
    mv new.env job.env; exec sleep 600' &
  until [[ -s job.env ]]; do kill -0 $! && sleep 0.05; done
  # shellcheck disable=SC1091
  source job.env
}
export -f salloc
