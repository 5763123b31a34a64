#!/usr/bin/env bash
# Packs hlocheck, the golden cases and their runner into one archive for a
# machine with a GPU, which needs only glibc 2.34, the driver and python3.
#
# usage: ./dev bundle [ARCHIVE]
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
archive=${1:-hlocheck-gpu.tar.xz}
max_bytes=$((64 << 20))

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
bundle=$scratch/hlocheck-gpu
python3 "$root/tools/package/native.py" "$root/bazel-bin/cli/hlocheck" "$bundle"
cp -r "$root/golden" "$root/bench/gpu.py" "$bundle"
ln -s bin/hlocheck "$bundle/hlocheck"

tar -C "$scratch" -c hlocheck-gpu | xz -1 >"$archive"
bytes=$(stat -c %s "$archive")
echo "$archive: $((bytes >> 20)) MiB. Unpack it, and run python3 hlocheck-gpu/gpu.py"
((bytes < max_bytes))
