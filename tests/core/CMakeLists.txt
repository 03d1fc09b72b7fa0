hpcsched_test(core LAYERS virtual_cluster test_planner)
