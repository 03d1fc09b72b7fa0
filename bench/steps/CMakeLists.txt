hpcsched_benchmark(steps LAYERS select SOURCES steps.cc)
