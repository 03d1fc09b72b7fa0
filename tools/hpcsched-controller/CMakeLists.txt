hpcsched_program(hpcsched-controller server)
