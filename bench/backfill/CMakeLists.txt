hpcsched_benchmark(backfill LAYERS sched SOURCES backfill_benchmark.cc
                   ${PROJECT_SOURCE_DIR}/tests/planner/naive_planner.cc
                   ${PROJECT_SOURCE_DIR}/tests/planner/naive_claims.cc)
