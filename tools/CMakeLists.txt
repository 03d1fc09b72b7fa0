set(HPCSCHED_PROGRAMS_DIR ${PROJECT_BINARY_DIR}/bin CACHE INTERNAL "The daemons and the commands")
hpcsched_add_subdirectories()
