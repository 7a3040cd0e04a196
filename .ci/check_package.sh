#!/usr/bin/env bash
# check_package.sh ARCHIVE: the package is small, takes only glibc from the machine, and trains on two ranks from anywhere.
set -euo pipefail

readonly most_bytes=55000000

fail() {
  echo "package: $*" >&2
  exit 1
}

bytes=$(stat --format %s "$1")
[ "$bytes" -lt $most_bytes ] || fail "$1 has $bytes bytes, and the limit is $most_bytes"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root="$scratch/another place/kronika"
mkdir "${root%/*}"
tar --extract --file "$1" --directory "${root%/*}"
bare() { env -i PATH=/usr/bin:/bin "$@"; }

outside=$(bare ldd "$root"/{bin,lib}/* | grep ' => ' | grep -vF "$root/" |
  grep -Ev '^\s*(lib(c|m|mvec|dl|rt|pthread|resolv|util)\.so|\S*ld-linux)' | sort -u || true)
[ -z "$outside" ] || fail "these libraries are not in it:"$'\n'"$outside"

bare KRONIKA="$root/bin/kronika" "$root/scripts/demo.sh" "$scratch/demo" --steps 20 --device cpu --ranks 2 \
  >"$scratch/log" 2>&1 ||
  fail "its demo failed:"$'\n'"$(tail "$scratch/log")"
echo "package: $((bytes / 1000000)) MB, and it runs from another folder"
