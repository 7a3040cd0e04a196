#!/usr/bin/env bash
# lint.sh PYTHON: runs every linter, also after one has failed. Run by `make lint`.
set -uo pipefail

python=$1
failed=()

# check NAME COMMAND...
check() {
  echo "== $1"
  "${@:2}" || failed+=("$1")
}

# over PATTERN... -- COMMAND...: runs the command on the project's files that match.
over() {
  local patterns=()
  while [ "$1" != -- ]; do
    patterns+=("$1")
    shift
  done
  git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" | xargs -0 "${@:2}"
}

check clang-format over '*.h' '*.cpp' '*.cu' '*.cuh' -- clang-format --dry-run --Werror
check shellcheck over '*.sh' .ci/run -- shellcheck
check ruff over '*.py' -- "$python" -m ruff check --quiet
check "ruff format" over '*.py' -- "$python" -m ruff format --check --quiet
check mypy over '*.py' ':!*/test_*.py' ':!*/conftest.py' -- "$python" -m mypy
check clang-tidy "$python" scripts/tidy.py "$BUILD_DIR" --jobs "$JOBS"

if [ ${#failed[@]} -gt 0 ]; then
  echo "lint failed: ${failed[*]}" >&2
  exit 1
fi
