hpcsched_test(model LAYERS model)
