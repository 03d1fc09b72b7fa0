# The other trials here need root or a second build, and are run by hand: see docs/embedding.md.
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/prefix ${PROJECT_BINARY_DIR} --keep-build)
set_tests_properties(install PROPERTIES TIMEOUT 600)
