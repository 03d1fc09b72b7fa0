hpcsched_program(sbcast cli)
