#!/usr/bin/env bash
# Open MPI programs form one world over the launch tree, and under mpirun.
# cluster: --nodes 16 --cpus 4 --set TreeWidth=3
source "$(dirname "$0")/lib.bash"
source "$SOURCE_DIR/tests/e2e/steps/mpi.bash"

# All traffic stays on loopback.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1 \
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
check_mpi mpicc.openmpi --mpi=pmix
expect_eq "addresses fetched on demand" "size=6 sum=15" \
  "$(OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_pmix_base_collect_data=0 srun -Q -N6 ./sum)"
printf '#!/bin/sh\nexec ./sum\n' >wrapper && chmod +x wrapper
expect_eq "behind a script, with no --mpi" "size=2 sum=1" "$(srun -Q -N2 ./wrapper)"
expect_eq "no PMIx for other programs" "" "$(srun -Q printenv | grep ^PMIX_)"
expect_eq "mpirun" "size=4 sum=6" "$(salloc -Q -N2 -n4 mpirun.openmpi --bind-to none ./sum)"
eventually "nothing is left" "" squeue -h
