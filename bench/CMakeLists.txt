find_package(benchmark REQUIRED)
# The program bench/NAME would collide with a build folder of that name.
hpcsched_add_subdirectories(BELOW objects)
