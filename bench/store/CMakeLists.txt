hpcsched_benchmark(store LAYERS store SOURCES store_benchmark.cc)
