hpcsched_program(squeue cli)
hpcsched_quick_start(squeue_program)
