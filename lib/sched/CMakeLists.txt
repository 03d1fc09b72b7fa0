hpcsched_layer(sched LAYERS select accounting)
