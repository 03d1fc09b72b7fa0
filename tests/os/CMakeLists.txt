hpcsched_test(os LAYERS os)
