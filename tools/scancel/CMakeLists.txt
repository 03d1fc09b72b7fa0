hpcsched_program(scancel cli)
hpcsched_quick_start(scancel_program)
