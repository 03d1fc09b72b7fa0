hpcsched_layer(select LAYERS config model)
