# What scripts and tools rely on, held for later releases.
add_test(NAME formats.output COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_output ${PROJECT_BINARY_DIR})
add_test(NAME formats.accepted
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_accepted ${PROJECT_BINARY_DIR})
set_tests_properties(formats.output formats.accepted
                     PROPERTIES LABELS formats TIMEOUT 300 SKIP_RETURN_CODE 77)
