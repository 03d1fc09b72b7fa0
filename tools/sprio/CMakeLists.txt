hpcsched_program(sprio cli)
