# Man pages and bash completion, written at build time by tools/manual from the option tables.
include(GNUInstallDirs)
set(manual_source ${PROJECT_SOURCE_DIR}/tools/manual)
set(manual_dir ${PROJECT_BINARY_DIR}/manual)

file(GLOB manual_sources CONFIGURE_DEPENDS ${manual_source}/*.cc)
add_executable(write_manual ${manual_sources})
target_link_libraries(write_manual PRIVATE hpcsched_cli)

# The daemons lie below the layer of the option tables, so their --help stands in for one.
set(daemon_helps "")
foreach(daemon hpcsched-controller hpcsched-node)
  if(TARGET ${daemon}_program)
    set(help ${PROJECT_BINARY_DIR}/${daemon}.help)
    add_custom_command(OUTPUT ${help} COMMAND ${daemon}_program --help > ${help}
                       DEPENDS ${daemon}_program VERBATIM)
    list(APPEND daemon_helps ${help})
  endif()
endforeach()

add_custom_command(
  OUTPUT ${manual_dir}/options
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual_dir}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${manual_dir}/man/man1 ${manual_dir}/completions
  COMMAND write_manual ${manual_dir} ${CMAKE_INSTALL_DOCDIR} ${manual_source}/completion.bash
          ${daemon_helps}
  DEPENDS write_manual ${manual_source}/completion.bash ${daemon_helps}
  COMMENT "Writing the man pages and bash completion"
  VERBATIM)
add_custom_target(manual ALL DEPENDS ${manual_dir}/options)

install(DIRECTORY ${manual_dir}/man ${manual_dir}/completions
        DESTINATION ${CMAKE_INSTALL_DATADIR}/hpcsched)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
