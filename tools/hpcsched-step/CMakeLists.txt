hpcsched_program(hpcsched-step step)
# Otherwise every supervisor would look up the same symbols again.
target_link_options(hpcsched-step_program PRIVATE LINKER:-z,now)
hpcsched_quick_start(hpcsched-step_program)
