hpcsched_layer(store LAYERS core wire USES sqlite zlib)
