hpcsched_program(hpcsched-node node)
