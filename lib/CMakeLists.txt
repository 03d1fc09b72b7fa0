# The one library for outside programs: the objects of every layer, and the public headers alone.
add_library(hpcsched STATIC)
add_library(hpcsched::hpcsched ALIAS hpcsched)
set_target_properties(hpcsched PROPERTIES LINKER_LANGUAGE CXX)
target_compile_features(hpcsched PUBLIC cxx_std_20)
target_include_directories(hpcsched PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

foreach(layer IN LISTS HPCSCHED_LAYERS)
  add_subdirectory(${layer})
endforeach()
# Once it is installed, its package names the libraries that it needs.
target_link_libraries(hpcsched PUBLIC $<BUILD_INTERFACE:hpcsched_dep::absl> ${CMAKE_DL_LIBS})
