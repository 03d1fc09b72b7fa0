#!/usr/bin/env bash
# The API that release 0.2 adds.
# cluster: --nodes 2 --cpus 4 --gpus 2 --set Licenses=solver:3
# cluster: --set ScronParameters=enable --set MaxNodeCount=3
source "$(dirname "$0")/../../e2e/lib.bash"

check "control, events, an event loop and a pool" "$BUILD_DIR/tests/api/api_0_2_test"
