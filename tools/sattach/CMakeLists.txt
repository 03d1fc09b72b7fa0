hpcsched_program(sattach cli)
