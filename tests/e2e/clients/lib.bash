# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/../lib.bash"

# drive MODULE DRIVER: runs clients/DRIVER, which asserts its own results, with the Python that
# CLIENTS_PYTHON names. scripts/test-clients installs one that has the modules.
drive() {
  local python=${CLIENTS_PYTHON:-python3}
  "$python" -c "import $1" 2>/dev/null || skip "$python has no $1"
  check "$2" timeout 240 "$python" -B "$SOURCE_DIR/tests/e2e/clients/$2"
  eventually "no job is left" "" squeue -h
}
