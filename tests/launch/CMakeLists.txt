hpcsched_test(launch LAYERS launch)
