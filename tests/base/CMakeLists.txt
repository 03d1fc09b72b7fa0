hpcsched_test(base LAYERS base LINK hpcsched_dep::rapidcheck)
