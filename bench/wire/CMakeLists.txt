hpcsched_benchmark(wire LAYERS wire SOURCES wire_benchmark.cc)
