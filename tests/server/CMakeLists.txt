hpcsched_test(server LAYERS server client)
