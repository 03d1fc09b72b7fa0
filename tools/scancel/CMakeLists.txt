hpcsched_program(scancel cli)
