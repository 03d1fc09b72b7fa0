hpcsched_layer(sched LAYERS select)
