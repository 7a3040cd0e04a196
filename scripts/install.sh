#!/usr/bin/env bash
# install.sh PREFIX FILE.yml... [SPEC...]: makes the conda environment PREFIX, unless the same packages made it before.
set -euo pipefail

readonly micromamba_version=2.9.0-0
readonly micromamba_sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
readonly releases=${MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download}

fail() {
  echo "install: $*" >&2
  exit 1
}

# The items of the list under "dependencies:" that are indented by so many spaces.
listed() { sed -n "/^dependencies:/,\$ { s/ *#.*//; /:\$/d; s/^ \{$2\}- //p; }" "$1"; }

find_installer() {
  local name path=$TOOLS_DIR/micromamba-$micromamba_version/micromamba
  for name in micromamba mamba conda; do
    type -P $name && return
  done
  if [ ! -x "$path" ]; then
    local url=$releases/$micromamba_version/micromamba-linux-64 remedy="put micromamba, mamba or conda on PATH"
    mkdir -p "${path%/*}"
    if type -P curl >/dev/null; then
      curl --fail --silent --show-error --location --retry 3 --output "$path.part" "$url"
    else
      wget --quiet --output-document "$path.part" "$url"
    fi || fail "cannot download $url; $remedy"
    sha256sum --check --status <<<"$micromamba_sha256  $path.part" || fail "$url has the wrong checksum; $remedy"
    chmod +x "$path.part"
    mv "$path.part" "$path"
  fi
  echo "$path"
}

prefix=$1
shift
specs=()
wheels=()
for argument; do
  if [[ $argument == *.yml ]]; then
    mapfile -t -O ${#specs[@]} specs < <(listed "$argument" 2)
    mapfile -t -O ${#wheels[@]} wheels < <(listed "$argument" 6)
  else
    specs+=("$argument")
  fi
done

[ "$(uname -sm)" = "Linux x86_64" ] || fail "the environments are for Linux on x86-64; elsewhere, run CMake directly"
mkdir -p "$TOOLS_DIR"
exec 9>"$TOOLS_DIR/lock"
flock 9

# The receipt is written last, so an interrupted installation starts again. An environment holds its own path.
wanted=$(printf '%s\n' "$prefix" "${specs[@]}" "${wheels[@]}")
receipt=$prefix/receipt.txt
[ "$(cat "$receipt" 2>/dev/null)" != "$wanted" ] || exit 0

installer=$(find_installer)
echo "Installing $* into $prefix" >&2
rm -f "$receipt"
rm -rf "$prefix"
# Downloads stay beside the environments, which link to them, and out of a home folder with a small quota.
export CONDA_PKGS_DIRS=${CONDA_PKGS_DIRS:-$TOOLS_DIR/packages}
"$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${specs[@]}" >&2
if [ ${#wheels[@]} -gt 0 ]; then
  mkdir -p "$prefix/tmp" # a cluster's /tmp may be too small for PyTorch
  TMPDIR=$prefix/tmp PYTHONNOUSERSITE=1 "$prefix/bin/python" -m pip install --quiet --no-compile \
    --root-user-action ignore "${wheels[@]}" >&2
fi
echo "$wanted" >"$receipt"
