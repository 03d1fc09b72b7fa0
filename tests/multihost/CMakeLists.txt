add_test(NAME multihost COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR})
add_test(NAME multihost.ssh COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR}
                                    ${CMAKE_CURRENT_SOURCE_DIR}/ssh.sh)
add_test(NAME multihost.spank COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR}
                                      ${CMAKE_CURRENT_SOURCE_DIR}/spank.sh)
add_test(NAME multihost.dynamic COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR}
                                        ${CMAKE_CURRENT_SOURCE_DIR}/dynamic.sh)
add_test(NAME multihost.dynamic-standby
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR}
                 ${CMAKE_CURRENT_SOURCE_DIR}/dynamic-standby.sh)
add_test(NAME multihost.power COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR}
                                      ${CMAKE_CURRENT_SOURCE_DIR}/power.sh)
set_tests_properties(multihost multihost.dynamic multihost.dynamic-standby multihost.power
                     multihost.spank multihost.ssh
                     PROPERTIES LABELS multihost TIMEOUT 600 SKIP_RETURN_CODE 77)
