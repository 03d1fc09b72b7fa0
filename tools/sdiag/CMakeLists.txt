hpcsched_program(sdiag cli)
