hpcsched_test(store LAYERS store)
