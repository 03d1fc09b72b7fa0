find_package(GTest REQUIRED)
hpcsched_import(rapidcheck HEADER rapidcheck.h ARCHIVES rapidcheck)
hpcsched_add_subdirectories()
