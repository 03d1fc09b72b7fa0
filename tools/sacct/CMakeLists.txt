hpcsched_program(sacct cli)
hpcsched_quick_start(sacct_program)
