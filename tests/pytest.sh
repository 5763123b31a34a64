#!/usr/bin/env bash
# usage: pytest.sh PYTHON FILE
export JAX_PLATFORMS=cpu PYTHONDONTWRITEBYTECODE=1
export PYTHONPATH=$PWD/python HLOCHECK_BINARY=$PWD/cli/hlocheck
exec "$(realpath "$1")" -m pytest -q -p no:cacheprovider --basetemp="$TEST_TMPDIR/pytest" "${@:2}"
