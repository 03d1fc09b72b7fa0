hpcsched_layer(client LAYERS wire config)
