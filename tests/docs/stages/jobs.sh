# shellcheck shell=bash
stand_in train summarise job.sh
