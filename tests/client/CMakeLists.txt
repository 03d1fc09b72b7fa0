hpcsched_test(client LAYERS client)
