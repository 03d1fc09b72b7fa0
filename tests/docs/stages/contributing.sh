# shellcheck shell=bash
ln -s "$SOURCE_DIR/tests/e2e/lib.bash" .
