hpcsched_benchmark(changes LAYERS core SOURCES changes_benchmark.cc)
