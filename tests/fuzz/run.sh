#!/usr/bin/env bash
# run.sh [NAME...]: builds tests/fuzz/NAME_fuzz.cpp (by default each) under ASan and UBSan, and fuzzes it for
# FUZZ_SECONDS (10) from FUZZ_SEED (1). Run it in the activated conda environment.
#
# Only what a target needs is compiled: the .cpp file beside each header that it includes, and so on from those. A line
# "// Also compile: PATTERN..." in the target adds files that have no header of their own.
set -euo pipefail
cd "$(dirname "$0")/../.."

prefix=${CONDA_PREFIX:?activate the conda environment first}
build=build/fuzz
read -ra compiler <<<"${CXX:-g++}"
flags=(-std=c++20 -Og -g1 "-fsanitize=address,undefined" -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
  -ffunction-sections -I. -isystem "$prefix/include" -DKRONIKA_VERSION='"fuzz"' -DKRONIKA_CUDA=0)
libraries=(-lfmt -larchive -licuuc -licui18n -lxxhash -lyaml-cpp -lpugixml -lpthread -ldl)

# visit FILE: adds it, and all that it leads to, to `files`.
visit() {
  if [[ ! -f $1 || $1 == */cuda_* || -n ${files[$1]:-} ]]; then return; fi
  files[$1]=1
  local pattern next
  for pattern in "${1%.h}.cpp" $(sed -n 's|^#include "\(.*\)"|\1|p; s|^// Also compile: ||p' "$1"); do
    for next in $pattern; do visit "$next"; done
  done
}

# compile SOURCE OBJECT: unless the object is newer than every file that it was made from.
compile() {
  local inputs=() coverage=(-fsanitize-coverage=trace-pc)
  if [ -f "$2" ]; then
    mapfile -t inputs < <(tr -s ' \\\n' '\n' <"${2%.o}.d" | tail -n +2)
    if [ -z "$(find "${inputs[@]}" tests/fuzz/run.sh -newer "$2" 2>&1)" ]; then return; fi
  fi
  if [ "$1" = tests/fuzz/driver.cpp ]; then coverage=(); fi
  "${compiler[@]}" "${flags[@]}" "${coverage[@]}" -MMD -c "$1" -o "$2"
}

if [ $# -eq 0 ]; then
  mapfile -t names < <(basename --suffix _fuzz.cpp tests/fuzz/*_fuzz.cpp)
  set -- "${names[@]}"
fi
mkdir -p "$build"
for name in "$@"; do
  declare -A files=()
  visit "tests/fuzz/${name}_fuzz.cpp"
  [ ${#files[@]} -gt 0 ] || { echo "there is no tests/fuzz/${name}_fuzz.cpp" >&2 && exit 2; }
  visit tests/fuzz/driver.cpp
  objects=()
  for file in $(printf '%s\n' "${!files[@]}" | grep '\.cpp$' | sort); do
    objects+=("$build/${file//\//-}.o")
    compile "$file" "${objects[-1]}"
  done
  "${compiler[@]}" "${flags[@]}" "${objects[@]}" -o "$build/${name}_fuzz" -L"$prefix/lib" \
    "-Wl,--gc-sections,--as-needed,-rpath,$prefix/lib" "${libraries[@]}"
  printf '%s: ' "$name"
  "$build/${name}_fuzz" "$build/$name" "${FUZZ_SECONDS:-10}" "${FUZZ_SEED:-1}" ||
    { echo "$name failed on the input $build/$name/input" >&2 && exit 1; }
done
