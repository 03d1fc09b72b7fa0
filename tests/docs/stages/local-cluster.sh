# shellcheck shell=bash
at_exit hpcsched down
