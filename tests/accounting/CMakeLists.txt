hpcsched_test(accounting LAYERS accounting)
