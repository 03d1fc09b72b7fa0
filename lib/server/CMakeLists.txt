hpcsched_layer(server LAYERS store core wire asio config os log)
