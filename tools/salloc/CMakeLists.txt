hpcsched_program(salloc cli)
