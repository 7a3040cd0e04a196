#!/usr/bin/env bash
# kill_test.sh [KILLS]: kills a run at random moments, and compares its weights with an unbroken run's. Needs `make test`.
set -euo pipefail
KRONIKA_KILLS=${1:-100} exec "${BUILD_DIR:-$(dirname "$0")/../build}/bin/runs_test" --gtest_filter='Resume.Killed*'
