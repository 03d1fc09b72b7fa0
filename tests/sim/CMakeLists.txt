hpcsched_test(sim LAYERS report virtual_cluster LINK hpcsched_dep::zlib)
