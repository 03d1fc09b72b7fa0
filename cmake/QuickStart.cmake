# How the programs that scripts start by the thousand are linked. Together these take a third off
# the time from exec to exit.

# hpcsched_quick_start(TARGET [FIXED_ADDRESS])
function(hpcsched_quick_start target)
  cmake_parse_arguments(ARG "FIXED_ADDRESS" "" "" ${ARGN})
  if(HPCSCHED_SANITIZE)
    return()
  endif()
  if(NOT TARGET hpcsched_lazy_libm)
    add_library(hpcsched_lazy_libm OBJECT ${PROJECT_SOURCE_DIR}/tools/lazy_libm.cc)
    target_compile_options(hpcsched_lazy_libm PRIVATE -fno-builtin)
    # It goes into programs both with and without a fixed address.
    set_target_properties(hpcsched_lazy_libm PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
  target_link_libraries(${target} PRIVATE hpcsched_lazy_libm ${CMAKE_DL_LIBS})
  # libc comes before libm, since both have frexp, ldexp and modf.
  target_link_options(${target} PRIVATE -Wl,--push-state,--no-as-needed,-lc,--pop-state)
  # Unlike mold, GNU ld keeps the cold code apart, so fewer pages are faulted in.
  target_link_options(${target} PRIVATE -fuse-ld=bfd)
  # Spares the relocations. Libraries, heap and stack stay at random addresses.
  if(ARG_FIXED_ADDRESS)
    target_link_options(${target} PRIVATE -no-pie)
  endif()
endfunction()
