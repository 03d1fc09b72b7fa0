hpcsched_test(report LAYERS report)
