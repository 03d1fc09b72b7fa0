hpcsched_layer(config LAYERS base)
