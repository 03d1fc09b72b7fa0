hpcsched_layer(step LAYERS wire os protocol)
