hpcsched_test(sim LAYERS sim LINK hpcsched_dep::zlib)
