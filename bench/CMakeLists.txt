find_package(benchmark REQUIRED)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
hpcsched_add_present(${folders})
