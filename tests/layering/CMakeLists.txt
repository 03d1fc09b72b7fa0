add_test(NAME layering
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_includes ${PROJECT_SOURCE_DIR} ${HPCSCHED_LAYERS})
add_test(NAME layering.finds_faults COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/finds_faults)
add_test(NAME layering.sizing COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_sizing ${PROJECT_SOURCE_DIR})
add_test(NAME layering.commands
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_commands ${PROJECT_BINARY_DIR}/bin)
add_test(NAME layering.headers
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_headers ${PROJECT_SOURCE_DIR} ${CMAKE_CXX_COMPILER}
                 -idirafter ${HPCSCHED_absl_INCLUDE})
