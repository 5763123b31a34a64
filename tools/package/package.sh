#!/usr/bin/env bash
# Makes the tarball and the wheel. The toolchain must be on PATH.
#
# usage: package.sh BINARY FOLDER
set -euo pipefail

root=$(realpath --no-symlinks "$(dirname "${BASH_SOURCE[0]}")/../..")
mkdir -p "$2"
out=$(realpath "$2")
scratch=$(mktemp -d "$out/.partial-XXXXXX")
trap 'rm -rf "$scratch"' EXIT

name=hlocheck-$("$1" --version | sed -E 's/hlocheck ([^,]*).*/\1/')-linux-x86_64
python3 "$root/tools/package/native.py" "$1" "$scratch/$name"
tar -C "$scratch" --owner=0 --group=0 --numeric-owner -czf "$scratch/$name.tar.gz" "$name"
(cd "$root" && HLOCHECK_NATIVE=$scratch/$name hatchling build -t wheel -d "$scratch" >/dev/null 2>"$scratch/log") ||
  { cat "$scratch/log" >&2 && exit 1; }
for file in "$scratch"/*.tar.gz "$scratch"/*.whl; do
  mv "$file" "$out"
  echo "$out/${file##*/}"
done
