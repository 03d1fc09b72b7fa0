hpcsched_layer(local LAYERS config os wire)
