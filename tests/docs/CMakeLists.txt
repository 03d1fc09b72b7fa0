foreach(name IN ITEMS man-pages completion)
  add_test(NAME docs.${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/e2e/run ${PROJECT_BINARY_DIR}
                                     ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh)
endforeach()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES LABELS docs TIMEOUT 300 SKIP_RETURN_CODE 77)
