hpcsched_program(sinfo cli)
hpcsched_quick_start(sinfo_program)
