set_source_files_properties(fake_nvml/fake_nvml.cc PROPERTIES HEADER_FILE_ONLY ON)
add_subdirectory(fake_nvml)

hpcsched_test(node LAYERS node)
add_dependencies(node_test fake_nvml)
target_compile_definitions(node_test PRIVATE FAKE_NVML="$<TARGET_FILE:fake_nvml>")
