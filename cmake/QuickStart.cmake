# How the programs that scripts start by the thousand are linked.
include(CheckCXXSourceCompiles)
include(CMakePushCheckState)

# Packed relocations spare each start the reading of 80 kB. The C library has to know them too.
cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_LINK_OPTIONS -fuse-ld=bfd -Wl,--fatal-warnings -Wl,-z,pack-relative-relocs)
check_cxx_source_compiles("#include <features.h>
                           static_assert(__GLIBC_PREREQ(2, 36));
                           int main() {}" HPCSCHED_PACKS_RELOCATIONS)
cmake_pop_check_state()

function(hpcsched_quick_start target)
  # Unlike mold, GNU ld keeps the cold code apart, so fewer pages are faulted in.
  if(NOT HPCSCHED_SANITIZE)
    target_link_options(${target} PRIVATE -fuse-ld=bfd)
    if(HPCSCHED_PACKS_RELOCATIONS)
      target_link_options(${target} PRIVATE LINKER:-z,pack-relative-relocs)
    endif()
  endif()
endfunction()
