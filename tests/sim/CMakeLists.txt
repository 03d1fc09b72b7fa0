hpcsched_test(sim LAYERS sim virtual_cluster LINK hpcsched_dep::zlib)
