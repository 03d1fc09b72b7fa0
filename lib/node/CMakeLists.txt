hpcsched_layer(node LAYERS step config wire asio log USES hwloc)
