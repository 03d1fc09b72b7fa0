hpcsched_benchmark(controller LAYERS client config
                   SOURCES hosts.cc main.cc scale.cc soak.cc stand_in_nodes.cc test_bed.cc)
add_dependencies(controller_benchmark hpcsched-controller_program)
# It measures another process, so a quick build counts for more.
target_compile_options(controller_benchmark PRIVATE $<$<CONFIG:Release>:-O1>)
