hpcsched_layer(accounting LAYERS model config)
