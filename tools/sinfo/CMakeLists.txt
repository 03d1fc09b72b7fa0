hpcsched_program(sinfo cli)
