# Compiler and linker settings for every target of the project.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_UNITY_BUILD ${HPCSCHED_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE ${HPCSCHED_UNITY_BATCH})
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 raises these falsely inside std::optional and std::string at -O2, and for every
  # file-local type of a unity build.
  add_compile_options(-Wno-maybe-uninitialized -Wno-restrict -Wno-subobject-linkage)
endif()
if(HPCSCHED_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()
add_link_options(LINKER:--as-needed LINKER:--gc-sections)

if(HPCSCHED_SANITIZE)
  add_compile_options(-fsanitize=${HPCSCHED_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HPCSCHED_SANITIZE})
endif()

find_program(HPCSCHED_MOLD mold)
if(HPCSCHED_MOLD AND PROJECT_IS_TOP_LEVEL)
  add_link_options(-fuse-ld=mold)
endif()
