hpcsched_program(sstat cli)
