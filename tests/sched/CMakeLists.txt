hpcsched_test(sched LAYERS test_planner)
