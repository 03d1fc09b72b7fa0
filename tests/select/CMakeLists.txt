hpcsched_test(select LAYERS select)
