hpcsched_layer(os LAYERS base)
target_link_libraries(hpcsched_os PUBLIC ${CMAKE_DL_LIBS})

# A target of its own, so that the user commands do not link spdlog.
set_source_files_properties(log/log.cc PROPERTIES HEADER_FILE_ONLY ON)
if(HPCSCHED_BUILD_DAEMONS)
  add_subdirectory(log)
endif()
