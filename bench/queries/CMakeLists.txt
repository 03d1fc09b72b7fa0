hpcsched_benchmark(queries LAYERS core SOURCES queries_benchmark.cc)
