#!/usr/bin/env bash
# build.sh PREFIX [TARGET...]: configures $BUILD_DIR with the environment PREFIX and builds the targets. Run by make.
set -euo pipefail

prefix=$1
shift

fail() {
  echo "make: $*" >&2
  exit 2
}

older() { [ "$1" != "$2" ] && printf '%s\n' "$1" "$2" | sort --version-sort --check=quiet; }

# The newest CUDA that the driver runs, and the one that was installed last. Either may be empty.
driver=$(nvidia-smi 2>/dev/null | sed -n 's/.*CUDA[A-Z ]* Version *: *\([0-9]*\.[0-9]*\).*/\1/p' | head -n 1 || true)
installed=$(sed -n 's/^cuda-version=//p' "$prefix/receipt.txt" 2>/dev/null || true)

choose_cuda() {
  if [ -n "${CUDA-}" ]; then
    [[ $CUDA == [01] ]] || fail "CUDA is 0 or 1, not \"$CUDA\""
    echo "$CUDA"
  elif [ -x "$prefix/bin/nvcc" ]; then
    echo 1
  elif [ -z "${BUILD_ENV-}" ] && [ -n "$driver${CUDA_VERSION-}${CUDA_ARCHITECTURES-}$(type -P nvcc)" ]; then
    echo 1
  else
    echo 0
  fi
}

# A driver runs every toolkit of its own major version.
choose_toolkit() {
  if [ -n "${CUDA_VERSION-}" ]; then
    [[ $CUDA_VERSION =~ ^[0-9]+\.[0-9]+ ]] || fail "CUDA_VERSION is a version such as 12.9, not \"$CUDA_VERSION\""
    ! older "${BASH_REMATCH[0]}" 12.6 || fail "CUDA_VERSION must be 12.6 or newer, which every CUDA 12 driver runs"
    echo "${BASH_REMATCH[0]}"
  elif [ -z "$driver" ] || ! older "$driver" 13.0; then
    echo "${installed:-13.0}"
  elif older "$driver" 12.0; then
    fail "this driver runs CUDA $driver, and kronika needs 12 or newer; \`make CUDA=0\` builds for the CPU"
  elif [[ $installed == 12.* ]]; then
    echo "$installed"
  else
    echo 12.9
  fi
}

cuda=$(choose_cuda)
if [ -z "${BUILD_ENV-}" ]; then
  toolkit=$installed # CUDA=0 leaves it in place
  [ "$cuda" = 0 ] || toolkit=$(choose_toolkit)
  scripts/install.sh "$prefix" environment/base.yml ${toolkit:+environment/cuda.yml "cuda-version=$toolkit"}
fi
[ -x "$prefix/bin/cmake" ] || fail "$prefix has no CMake; BUILD_ENV names an environment made from environment/base.yml"
[ "$cuda" = 0 ] || [ -x "$prefix/bin/nvcc" ] || fail "$prefix has no nvcc; add environment/cuda.yml to it"

export PATH=$prefix/bin:$PATH CONDA_PREFIX=$prefix PKG_CONFIG_PATH=$prefix/lib/pkgconfig
options=(-G Ninja -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_C_COMPILER="$prefix/bin/gcc"
  -DCMAKE_CXX_COMPILER="$prefix/bin/g++" -DKRONIKA_CUDA="$cuda")
[ "$cuda" = 0 ] || options+=(-DCMAKE_CUDA_COMPILER="$prefix/bin/nvcc" -DCMAKE_CUDA_HOST_COMPILER="$prefix/bin/g++")
[ -z "${CUDA_ARCHITECTURES-}" ] || options+=(-DCMAKE_CUDA_ARCHITECTURES="${CUDA_ARCHITECTURES//[ ,]/;}")
[ -z "${WERROR-}" ] || options+=(-DKRONIKA_WARNINGS_AS_ERRORS="$WERROR")

# Installed files keep their packages' dates, so Ninja cannot see that the environment changed.
packages=$(echo "$prefix"/conda-meta/*.json | sha256sum)
if [ -e "$BUILD_DIR/packages.txt" ] && [ "$(cat "$BUILD_DIR/packages.txt")" != "$packages" ]; then
  ninja -C "$BUILD_DIR" -t clean >/dev/null
  rm -rf "$BUILD_DIR"/{CMakeCache.txt,CMakeFiles,options.txt}
fi
if [ "$(cat "$BUILD_DIR/options.txt" 2>/dev/null)" != "${options[*]}" ]; then
  rm -f "$BUILD_DIR/options.txt"
  cmake -S . -B "$BUILD_DIR" "${options[@]}" --log-level=WARNING
  echo "$packages" >"$BUILD_DIR/packages.txt"
  echo "${options[*]}" >"$BUILD_DIR/options.txt"
fi
ninja -C "$BUILD_DIR" -j "$JOBS" "${@:-build.ninja}"
