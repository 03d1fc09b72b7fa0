# `cpack` makes the packages hpcsched and libhpcsched-dev. They hold no links: the maintainer scripts
# make those, so that no path is in both these packages and Slurm's.
set(CPACK_GENERATOR DEB)
set(CPACK_COMPONENTS_ALL programs library)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_PACKAGE_CONTACT "The hpcsched project")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME hpcsched)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "The commands and the daemons. It can be installed beside Slurm.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)
# Loaded at run time, where dpkg-shlibdeps does not see them: for TCP, Open MPI and PostgreSQL.
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_DEPENDS libssl3)
# It goes by symbols, and packed relocations have none.
if(HPCSCHED_PACKS_RELOCATIONS)
  string(APPEND CPACK_DEBIAN_PROGRAMS_PACKAGE_DEPENDS ", libc6 (>= 2.36)")
endif()
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_RECOMMENDS "libjwt0, libmicrohttpd12, libpmix2, libpq5")

# dpkg runs postinst again when another package brings or takes one of these commands.
list(TRANSFORM programs REPLACE "(.*)_program$" "interest-noawait /usr/${CMAKE_INSTALL_BINDIR}/\\1"
     OUTPUT_VARIABLE triggers)
list(FILTER triggers EXCLUDE REGEX "/hpcsched[^/]*$")
list(JOIN triggers "\n" triggers)
file(CONFIGURE OUTPUT ${generated}/triggers CONTENT "${triggers}\n")
configure_file(${templates}/postinst.in ${generated}/postinst @ONLY)
configure_file(${templates}/prerm.in ${generated}/prerm @ONLY)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_CONTROL_EXTRA ${generated}/triggers ${generated}/postinst
    ${generated}/prerm)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# The archive links only with the release of abseil that it was compiled with.
file(STRINGS ${HPCSCHED_absl_INCLUDE}/absl/base/config.h absl_release
     REGEX "^#define ABSL_LTS_RELEASE_VERSION")
string(REGEX MATCH "[0-9]+$" absl_release "${absl_release}")
set(absl_package libabsl-dev)
if(absl_release)
  math(EXPR absl_after "${absl_release} + 1")
  set(absl_package "libabsl-dev (>= ${absl_release}), libabsl-dev (<< ${absl_after})")
endif()

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libhpcsched-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The C++20 library, for CMake and pkg-config.")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
    "${absl_package}, libcapnp-dev, libfmt-dev, libhwloc-dev, libspdlog-dev, libsqlite3-dev, libssl3, libyaml-dev, zlib1g-dev")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_RECOMMENDS "hpcsched (= ${PROJECT_VERSION})")

include(CPack)
