# The programs lie together in libexec, where they find each other, and are linked into bin.
include(GNUInstallDirs)
set(programs_dir ${CMAKE_INSTALL_LIBEXECDIR}/hpcsched)

get_target_property(programs commands MANUALLY_ADDED_DEPENDENCIES)
install(TARGETS ${programs} RUNTIME DESTINATION ${programs_dir})
list(TRANSFORM programs REPLACE "_program$" "")
list(REMOVE_ITEM programs hpcsched-step)
file(RELATIVE_PATH bin_to_programs /${CMAKE_INSTALL_BINDIR} /${programs_dir})
configure_file(cmake/LinkCommands.cmake.in LinkCommands.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/LinkCommands.cmake)

install(DIRECTORY systemd/ DESTINATION lib/systemd/system)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
include(cmake/Manual.cmake)
