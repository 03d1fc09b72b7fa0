# Plain values only, so there is nothing to compile.
add_library(hpcsched_protocol INTERFACE)
target_link_libraries(hpcsched_protocol INTERFACE hpcsched_model)
