add_executable(flood flood.cc)
target_link_libraries(flood PRIVATE hpcsched_client)
