hpcsched_test(sched LAYERS sched)
