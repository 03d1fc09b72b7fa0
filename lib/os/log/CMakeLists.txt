hpcsched_layer(log LAYERS os USES spdlog)
