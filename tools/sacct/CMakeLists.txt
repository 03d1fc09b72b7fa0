hpcsched_program(sacct cli)
