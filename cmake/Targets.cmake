# How the project's libraries, programs, tests and benchmarks are declared.

# hpcsched_add_subdirectories([BELOW build_folder]): every folder here that has a CMakeLists.txt.
function(hpcsched_add_subdirectories)
  cmake_parse_arguments(ARG "" "BELOW" "" ${ARGN})
  file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder} ./${ARG_BELOW}/${folder})
  endforeach()
endfunction()

# Under a sanitizer nothing is optimised, and reading the system's headers is much of a build. So
# they are compiled once for each KIND of target, whose flags are those of its first target.
function(hpcsched_share_headers target kind)
  if(NOT HPCSCHED_SANITIZE OR NOT HPCSCHED_UNITY)
    return()
  endif()
  set(shared hpcsched_headers_of_${kind})
  if(NOT TARGET ${shared})
    file(CONFIGURE OUTPUT ${shared}.cc CONTENT "")
    add_library(${shared} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${shared}.cc)
    foreach(property COMPILE_OPTIONS POSITION_INDEPENDENT_CODE)
      get_property(value TARGET ${target} PROPERTY ${property})
      set_property(TARGET ${shared} PROPERTY ${property} ${value})
    endforeach()
    target_link_libraries(${shared} PRIVATE hpcsched_dep::absl ${ARGN})
    target_precompile_headers(${shared} PRIVATE
      <algorithm> <deque> <functional> <map> <memory> <set> <span> <variant>
      <absl/container/btree_map.h> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
      <absl/status/statusor.h> <absl/strings/str_format.h> <absl/strings/str_join.h>
      <absl/strings/str_split.h> <absl/time/time.h> "$<$<STREQUAL:${kind},tests>:<gmock/gmock.h$<ANGLE-R>>")
  endif()
  target_precompile_headers(${target} REUSE_FROM ${shared})
endfunction()

# hpcsched_layer(NAME [LAYERS lower...] [USES dependency...] [WITHOUT folder]): every .cc file below
# this folder, as the archive hpcsched_NAME. Its objects are also part of hpcsched::hpcsched.
function(hpcsched_layer name)
  cmake_parse_arguments(ARG "" "WITHOUT" "LAYERS;USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  if(ARG_WITHOUT)
    list(FILTER sources EXCLUDE REGEX "/${ARG_WITHOUT}/[^/]*$")
  endif()
  list(TRANSFORM ARG_LAYERS PREPEND hpcsched_)
  list(TRANSFORM ARG_USES PREPEND hpcsched_dep::)
  add_library(hpcsched_${name} STATIC ${sources})
  # So that the archive links into a shared library. Calls within it stay direct, as in a program.
  set_target_properties(hpcsched_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(hpcsched_${name} PRIVATE -fno-semantic-interposition)
  hpcsched_share_headers(hpcsched_${name} layers)
  target_include_directories(hpcsched_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include
                                                     ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(hpcsched_${name} PUBLIC ${ARG_LAYERS} ${ARG_USES} hpcsched_dep::absl)
  target_sources(hpcsched PRIVATE $<TARGET_OBJECTS:hpcsched_${name}>)
  target_link_libraries(hpcsched PRIVATE "$<BUILD_INTERFACE:${ARG_USES}>")
endfunction()

# One translation unit per folder, so that no command is linked with another folder's code.
function(hpcsched_unity_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    get_filename_component(folder ${path} DIRECTORY)
    if(folder)
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# Targets share one namespace with a parent project, which may well have its own `commands`.
add_custom_target(hpcsched_programs)
if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(commands)
  add_dependencies(commands hpcsched_programs)
endif()

# hpcsched_program(NAME LAYER): this folder's main.cc, as bin/NAME.
function(hpcsched_program name layer)
  add_executable(${name}_program main.cc)
  target_link_libraries(${name}_program PRIVATE hpcsched_${layer})
  add_dependencies(hpcsched_programs ${name}_program)
  set_target_properties(${name}_program PROPERTIES OUTPUT_NAME ${name} UNITY_BUILD OFF
                        RUNTIME_OUTPUT_DIRECTORY ${HPCSCHED_PROGRAMS_DIR})
  if(NOT HPCSCHED_SANITIZE)
    # Halves a command's start-up time. glibc stays shared, or getpwnam would crash.
    target_link_options(${name}_program PRIVATE -static-libstdc++ -static-libgcc)
  endif()
endfunction()

# hpcsched_test(NAME [LAYERS layer...] [LINK target...]): every .cc file below this folder, as the
# GoogleTest program NAME_test, which is the ctest test NAME.
function(hpcsched_test name)
  cmake_parse_arguments(ARG "" "" "LAYERS;LINK" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(TRANSFORM ARG_LAYERS PREPEND hpcsched_)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${ARG_LAYERS} ${ARG_LINK} GTest::gmock_main)
  # Optimising assertions triples their compile time and buys nothing.
  target_compile_options(${name}_test PRIVATE -O0)
  hpcsched_share_headers(${name}_test tests GTest::gmock)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 1200)
  add_dependencies(unit_tests ${name}_test)
endfunction()

# hpcsched_benchmark(NAME [LAYERS layer...] SOURCES file...): the program bench/NAME.
function(hpcsched_benchmark name)
  cmake_parse_arguments(ARG "" "" "LAYERS;SOURCES" ${ARGN})
  list(TRANSFORM ARG_LAYERS PREPEND hpcsched_)
  add_executable(${name}_benchmark ${ARG_SOURCES})
  target_include_directories(${name}_benchmark PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_benchmark PRIVATE ${ARG_LAYERS} benchmark::benchmark_main)
  set_target_properties(${name}_benchmark PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endfunction()
