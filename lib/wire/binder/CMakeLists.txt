add_executable(hpcsched_binder binder.cc)
target_include_directories(hpcsched_binder PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(hpcsched_binder PRIVATE hpcsched_dep::capnp hpcsched_dep::absl)
# It runs for a few milliseconds, and much of the build waits for it.
target_compile_options(hpcsched_binder PRIVATE -O0)
