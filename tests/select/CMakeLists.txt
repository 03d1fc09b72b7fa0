hpcsched_test(select LAYERS test_planner)
