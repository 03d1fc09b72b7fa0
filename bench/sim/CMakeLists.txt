hpcsched_benchmark(simulator LAYERS sim SOURCES simulator.cc)
