hpcsched_layer(base)
target_compile_definitions(hpcsched_base PRIVATE HPCSCHED_VERSION="${PROJECT_VERSION}")
