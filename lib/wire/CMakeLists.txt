hpcsched_layer(wire LAYERS protocol os USES capnp)
