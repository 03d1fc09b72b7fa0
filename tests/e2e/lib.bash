# shellcheck shell=bash
# Sourced by every end-to-end test, which then runs in an empty folder. A failed expectation is
# reported and the test goes on; it fails at its end, and also if it expected nothing.
set -uo pipefail

[[ ${BUILD_DIR:-} && ${SLURM_CONF:-} ]] || { echo "start this with tests/e2e/run" >&2; exit 2; }
SOURCE_DIR=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export SOURCE_DIR

# One line per expectation, in a file so that those in subshells count too.
e2e_root=$(mktemp -d -t hpcsched-test.XXXXXX)
chmod 755 "$e2e_root"
mkdir "$e2e_root/work"
: >"$e2e_root/tally"
cd "$e2e_root/work" || exit 2
e2e_cleanups=()

e2e_conclude() {
  local status=$? cleanup total failed
  for cleanup in "${e2e_cleanups[@]}"; do eval "$cleanup"; done
  total=$(wc -l <"$e2e_root/tally")
  failed=$(grep -c failed "$e2e_root/tally")
  cd / && rm -rf "$e2e_root"
  ((status == 77 && failed == 0)) && exit 77
  echo "$failed of $total expectations failed"
  ((status == 0 && failed == 0 && total > 0)) || exit 1
}
trap e2e_conclude EXIT

# at_exit COMMAND...: runs it when the test ends, before those given earlier.
at_exit() { e2e_cleanups=("$(printf '%q ' "$@")" "${e2e_cleanups[@]}"); }

held() { echo held >>"$e2e_root/tally"; }

# fail MESSAGE: counts a failure, and names the test's line.
fail() {
  echo failed >>"$e2e_root/tally"
  echo "FAIL ${0##*/}:${BASH_LINENO[-2]}: $*" >&2
  return 1
}

# check WHAT COMMAND...: it succeeds.
check() {
  if "${@:2}"; then held; else fail "$1: status $?"; fi
}

# expect_eq WHAT EXPECTED ACTUAL
expect_eq() {
  if [[ $2 == "$3" ]]; then held; else fail "$1: wanted '$2' but got '$3'"; fi
}

# expect_match WHAT REGEX ACTUAL
expect_match() {
  if [[ $3 =~ $2 ]]; then held; else fail "$1: '$3' does not match /$2/"; fi
}

# expect_exit WHAT STATUS REGEX COMMAND...: it ends with STATUS, and its output and errors match.
expect_exit() {
  local output status=0
  output=$("${@:4}" 2>&1) || status=$?
  if [[ $status == "$2" && $output =~ $3 ]]; then
    held
  else
    fail "$1: wanted status $2 and /$3/ but got status $status and '$output'"
  fi
}

# eventually WHAT EXPECTED COMMAND...: it prints EXPECTED within $PATIENCE seconds.
eventually() {
  local output give_up=$((SECONDS + ${PATIENCE:-60}))
  while output=$("${@:3}" 2>&1); [[ $output != "$2" ]] && ((SECONDS < give_up)); do sleep 0.05; done
  expect_eq "$1" "$2" "$output"
}

# skip REASON: ends the test as skipped.
skip() {
  echo "skipped: $*"
  exit 77
}

# need PROGRAM...: skips the test where one is missing.
need() {
  local name
  for name; do type -P "$name" >/dev/null || skip "$name is not installed"; done
}

# job_state ID: such as RUNNING, also for a job that has just ended.
job_state() { squeue -h -t all -j "$1" -o %T; }
