# shellcheck shell=bash
# What run_page.py does with each kind of block. WHERE is the page and line.
source "$(dirname "${BASH_SOURCE[0]}")/../e2e/lib.bash"
PATH=$PATH:$BUILD_DIR/bin # For the daemons.
read -r -a compiler <<<"${CXX:-c++} -std=c++20 ${CXXFLAGS:-}"

# save FILE TEXT
save() { mkdir -p "$(dirname "$1")" && printf '%s' "$2" >"$1"; }

# stand_in NAME...: programs that a page takes for granted.
stand_in() {
  local name
  for name; do save "$name" $'#!/bin/sh\n' && chmod +x "$name"; done
}

# not_run WHERE REASON
not_run() {
  echo "not run: $1: $2"
  check "$1: it says why it is not run" test -n "$2"
}

# runs WHERE COMMANDS: each of them succeeds; of a whole script, only its status counts.
runs() {
  local strict=(-e -o pipefail)
  [[ $2 != '#!'* ]] || strict=()
  save block.sh "$2"
  if bash "${strict[@]}" block.sh >../output 2>&1; then held; else fail "$1: status $?: $(tail ../output)"; fi
}

# runs_on_hosts WHERE SECTION
runs_on_hosts() {
  check "$1: the multihost test follows it" grep -qF "follow \"$2\"" "$SOURCE_DIR"/tests/multihost/*.sh
}

# shows WHERE succeeds|fails COMMAND PATTERN...: each pattern matches a whole line of its output.
shows() {
  local output pattern outcome=succeeds
  output=$(bash -e -o pipefail -c "$3" 2>&1) || outcome=fails
  expect_eq "$1: $3: $output" "$2" "$outcome"
  for pattern in "${@:4}"; do
    expect_match "$1" $'\n'" *$pattern *"$'\n' $'\n'"$output"$'\n'
  done
}

# loads WHERE TEXT: as slurm.conf, without a warning. A line such as "# gres.conf" begins that file.
loads() {
  rm -rf ../conf && mkdir ../conf
  echo 'NodeName=n[1-4]' >../conf/slurm.conf
  awk -v file=slurm.conf '/^# [a-z]+\.conf$/ { file = $2 } { print >>("../conf/" file) }' <<<"$2"
  grep -q '^NodeName' <(sed 1d ../conf/slurm.conf) && sed -i 1d ../conf/slurm.conf
  expect_exit "$1" 0 '' hpcsched check-config --strict ../conf/slurm.conf
}

# Installs the build once, where pkg-config and CMake find it.
install_library() {
  [[ ! -e ../prefix ]] || return 0
  expect_exit "the build installs" 0 '' cmake --install "$BUILD_DIR" --prefix "$PWD/../prefix"
  CMAKE_PREFIX_PATH=$(realpath ../prefix)
  PKG_CONFIG_PATH=$(dirname "$(find "$CMAKE_PREFIX_PATH" -name hpcsched.pc)")
  export CMAKE_PREFIX_PATH PKG_CONFIG_PATH
}

# links WHERE NAME CODE: makes the program ./NAME, as a reader would.
links() {
  local flags
  need pkg-config
  install_library
  read -r -a flags < <(pkg-config --cflags --libs hpcsched)
  save ../program.cc "$3"
  expect_exit "$1" 0 '' "${compiler[@]}" -Wall -Werror ../program.cc -o "$2" "${flags[@]}"
}

# builds WHERE LINES: as the end of a CMake project whose program is mine.cc.
builds() {
  install_library
  save CMakeLists.txt "cmake_minimum_required(VERSION 3.25)
project(mine CXX)
add_executable(mine mine.cc)
$2"
  expect_exit "$1" 0 '' bash -c 'cmake -S . -B ../project && cmake --build ../project'
}

# compiles WHERE PRELUDE CODE: after every public header, and the prelude if there is one.
compiles() {
  {
    printf '#include "%s"\n' "$SOURCE_DIR"/include/hpcsched/*.h
    [[ ! -e $2 ]] || cat "$2"
    echo "$3"
  } >../fragment.cc
  expect_exit "$1" 0 '' "${compiler[@]}" -fsyntax-only -I"$SOURCE_DIR/include" ../fragment.cc
}
