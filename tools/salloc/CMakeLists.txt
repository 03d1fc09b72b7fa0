hpcsched_program(salloc cli)
hpcsched_quick_start(salloc_program)
