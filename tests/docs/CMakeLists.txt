foreach(name IN ITEMS man-pages completion finds-faults)
  add_test(NAME docs.${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/e2e/run ${PROJECT_BINARY_DIR}
                                     ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh)
endforeach()

add_test(NAME docs.api COMMAND ${PROJECT_SOURCE_DIR}/scripts/api-reference --check)
add_test(NAME docs.references COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_references.py
                                      ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/manual/options)

# The blocks of docs/NAME.md are the test docs.page.NAME. Those of api.md are parts of the headers.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(REMOVE_ITEM pages ${PROJECT_SOURCE_DIR}/docs/api.md)
set(flags "")
if(HPCSCHED_SANITIZE)
  set(flags -fsanitize=${HPCSCHED_SANITIZE})
endif()
foreach(page IN ITEMS ${PROJECT_SOURCE_DIR}/README.md ${pages})
  get_filename_component(name ${page} NAME_WE)
  add_test(NAME docs.page.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_page.py ${PROJECT_BINARY_DIR} ${page})
  set_tests_properties(docs.page.${name} PROPERTIES
                       ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${flags}")
endforeach()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES LABELS docs TIMEOUT 300 SKIP_RETURN_CODE 77)
