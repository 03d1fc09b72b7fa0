# shellcheck shell=bash
# shellcheck disable=SC2154
need pkg-config
install_library
cp "$SOURCE_DIR/examples/plan_without_daemon.cc" mine.cc

# With the build's compiler and sanitizers.
mkdir ../bin
save ../bin/c++ "#!/bin/sh
exec $(type -P "${compiler[0]}") ${CXXFLAGS:-} \"\$@\""
chmod +x ../bin/c++
PATH=$PWD/../bin:$PATH
