find_package(GTest REQUIRED)
hpcsched_import(rapidcheck HEADER rapidcheck.h ARCHIVES rapidcheck)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
hpcsched_add_present(${folders})
