hpcsched_benchmark(queries LAYERS core SOURCES queries_benchmark.cc)
hpcsched_benchmark(fill_queue LAYERS client SOURCES fill_queue.cc)
