find_package(benchmark REQUIRED)
file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(list IN LISTS lists)
  get_filename_component(folder ${list} DIRECTORY)
  # The program bench/NAME would collide with a build folder of that name.
  add_subdirectory(${folder} objects/${folder})
endforeach()
