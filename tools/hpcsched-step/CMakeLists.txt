hpcsched_program(hpcsched-step step)
