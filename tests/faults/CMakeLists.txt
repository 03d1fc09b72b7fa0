add_executable(fault_simulation main.cc storm.cc promises.cc account_storm.cc
                                reservation_storm.cc dynamic_node_storm.cc power_storm.cc)
target_link_libraries(fault_simulation PRIVATE hpcsched_virtual_cluster)
add_test(NAME faults COMMAND fault_simulation --seeds 100000 --seconds 60)

# A simulation that cannot fail shows nothing, so each planted fault has to be found.
foreach(fault send-before-commit lose-claims forget-request-ids ignore-leases)
  add_test(NAME faults.${fault} COMMAND fault_simulation --seeds 2000 --plant ${fault})
  set_tests_properties(faults.${fault} PROPERTIES PASS_REGULAR_EXPRESSION "seed [0-9]+ failed")
endforeach()
