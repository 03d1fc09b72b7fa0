hpcsched_benchmark(bitstring LAYERS base SOURCES bitstring_benchmark.cc)
target_link_libraries(bitstring_benchmark PRIVATE ${CMAKE_DL_LIBS})
