hpcsched_program(hpcsched cli)
