#!/usr/bin/env bash
# usage: pytest.sh PYTHON FILE, where PYTHON is a path, or a variable that ./dev sets to one.
if [[ $1 == HLOCHECK_* ]]; then python=${!1:?run the tests with ./dev test}; else python=$(realpath "$1"); fi
export JAX_PLATFORMS=cpu PYTHONDONTWRITEBYTECODE=1
export PYTHONPATH=$PWD/python HLOCHECK_BINARY=$PWD/cli/hlocheck HLOCHECK_PYTHON=$python

# A sanitizer's report in a child process, or in a run that should fail anyway, must fail the test.
# Faults are left to hlocheck, for which they are findings.
reports=$TEST_TMPDIR/sanitizer
options=log_path=$reports:handle_segv=0:handle_sigbus=0:handle_sigfpe=0
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:$options TSAN_OPTIONS=${TSAN_OPTIONS:-}:$options
export UBSAN_OPTIONS=$options

"$python" -m pytest -q -p no:cacheprovider --basetemp="$TEST_TMPDIR/pytest" "${@:2}"
status=$?
if grep -lsE 'Sanitizer: |runtime error' "$reports".*; then
  cat "$reports".*
  exit 1
fi
exit "$status"
