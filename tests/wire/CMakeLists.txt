hpcsched_test(wire LAYERS wire)
