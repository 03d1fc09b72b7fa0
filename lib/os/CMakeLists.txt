hpcsched_layer(os LAYERS base)
