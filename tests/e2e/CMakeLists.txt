# Each NAME.sh here is the test e2e.NAME, on a local cluster of its own: see `run`.
file(GLOB scripts CONFIGURE_DEPENDS *.sh)
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME e2e.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${script})
  set_tests_properties(e2e.${name} PROPERTIES LABELS e2e TIMEOUT 300 SKIP_RETURN_CODE 77)
endforeach()

# Programs that the scripts use, as $BUILD_DIR/tests/e2e/programs/NAME.
add_subdirectory(programs)
