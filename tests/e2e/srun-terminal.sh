#!/usr/bin/env bash
# srun and sattach at a terminal: --pty, window sizes and Ctrl-C.
# cluster: --nodes 2 --cpus 2
source "$(dirname "$0")/lib.bash"
need python3

user() { python3 "$SOURCE_DIR/tests/e2e/steps/terminal.py" "$1"; }
check "--pty gives a shell the window's size, its changes and Ctrl-C" user shell
check "one Ctrl-C lists the tasks, and two end them" user interrupt
check "-X passes Ctrl-C on" user forward
check "Ctrl-C withdraws a job that waits" user give_up
check "sattach --pty shares the terminal" user attach
expect_exit "--pty without a terminal is disregarded" 0 $'disregarding --pty.*\nplain$' srun --pty echo plain
eventually "nothing is left" "" squeue -h
