hpcsched_layer(model LAYERS base)
