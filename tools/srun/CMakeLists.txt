hpcsched_program(srun cli)
