hpcsched_program(sbatch cli)
