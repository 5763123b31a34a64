#!/usr/bin/env bash
# Bazel's workspace status: the commit that `hlocheck --version` names.
if [[ -e .git ]]; then
  echo "STABLE_HLOCHECK_COMMIT $(git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)"
fi
