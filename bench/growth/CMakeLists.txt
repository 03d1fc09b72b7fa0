hpcsched_benchmark(library_calls LAYERS api SOURCES library_calls.cc)
