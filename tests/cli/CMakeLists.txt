hpcsched_test(cli LAYERS cli)
