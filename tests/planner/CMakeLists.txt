# What the tests of placement and of scheduling share.
add_library(hpcsched_test_planner STATIC audit.cc naive_claims.cc naive_planner.cc
                                         request_words.cc sim_cluster.cc)
target_include_directories(hpcsched_test_planner PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(hpcsched_test_planner PUBLIC hpcsched_sched GTest::gtest)
