hpcsched_program(scontrol cli)
