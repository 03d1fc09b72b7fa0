hpcsched_program(squeue cli)
