hpcsched_layer(launch LAYERS client config wire protocol os model)
