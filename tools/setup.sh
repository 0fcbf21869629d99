# shellcheck shell=bash
# What tools/demo, tools/test and tools/lint share. Each step installs only
# what is missing, and says so.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() { printf '== %s\n' "$*" >&2; }
die() { printf '%s\n' "$*" >&2; exit 1; }

# add_security_repository [sudo]: Debian 12 has LLVM 22 only there, and a system
# that debootstrap made lacks it. A mirror keeps it beside the main one.
add_security_repository() {
  local sources mirror list=/etc/apt/sources.list.d/bookworm-security.list
  # shellcheck disable=SC2016
  sources=$(apt-get indextargets --format '$(CODENAME) $(REPO_URI)')
  mirror=$(sed -n -E 's|^bookworm (.*/debian)/?$|\1|p' <<<"$sources" | tail -n 1)
  [[ -n $mirror && $sources != *bookworm-security* && ! -e $list ]] || return 0
  say "Adding Debian's security repository, which has LLVM 22, in $list"
  echo "deb $mirror-security bookworm-security main" | "$@" tee "$list" >/dev/null
  "$@" apt-get update -qq --no-list-cleanup -o Dir::Etc::SourceList="$list" \
    -o Dir::Etc::SourceParts=- || "$@" rm "$list"
}

# install_packages [PACKAGE...]: tools/packages.txt, and these too.
install_packages() {
  local wanted missing=() package root=()
  mapfile -t wanted <tools/packages.txt
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian. Assuming the equivalents of: ${wanted[*]} $*"
    return
  fi
  for package in "${wanted[@]}" "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing Debian packages: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "There is no sudo: install those packages as root."
    root=(sudo)
  fi
  "${root[@]}" apt-get update -qq || say "Some package lists could not be updated"
  add_security_repository "${root[@]}"
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    die "Could not install them. On Debian 12, LLVM 22 is in the bookworm-security repository."
}

install_linters() { install_packages clang-format-22 clang-tidy-22 git shellcheck; }

# install_requirements FOLDER FILE...: into the Python environment there.
install_requirements() {
  local folder=$1 file flags=()
  shift
  cat "$@" | cmp -s - "$folder/installed.txt" && return
  say "Installing Python packages into $folder: $*"
  for file in "$@"; do flags+=(-r "$file"); done
  "$folder/bin/python" -m pip install --quiet --disable-pip-version-check "${flags[@]}" || return
  cat "$@" >"$folder/installed.txt"
}

# install_conda FOLDER PACKAGE...: an environment of conda-forge's packages.
install_conda() {
  local folder=$1
  shift
  cmp -s "$folder/installed-conda.txt" <<<"$*" && return
  command -v micromamba >/dev/null || return
  say "Installing into $folder: $*"
  rm -rf "$folder"
  micromamba create -q -y -p "$PWD/$folder" --override-channels -c conda-forge "$@" || return
  echo "$*" >"$folder/installed-conda.txt"
}

use_python() {
  [[ -f .env/python/installed.txt ]] || python3 -m venv .env/python
  install_requirements .env/python tools/requirements.txt
  PATH=$PWD/.env/python/bin:$PATH
}

# The same with PyTorch, in .env/torch. PyPI's build brings 5 GB of CUDA, and
# conda-forge has one without. Its other programs must stay off the PATH.
install_torch() {
  install_conda .env/torch python=3.11 pytorch-cpu=2.13 pip &&
    install_requirements .env/torch tools/requirements.txt tools/requirements-torch.txt
}

# Debian's lavapipe has no cooperative matrices, and conda-forge's has.
use_new_stack() {
  local prefix=$PWD/.env/vulkan
  [[ -z ${GRAPHC_TEST_NEW_STACK-} ]] || return 0
  install_conda .env/vulkan mesa-lavapipe=26.2 vulkan-validation-layers=1.4.341 \
    spirv-tools=2026.4 || return
  # The manifest names its library without a path, which would find Debian's.
  sed -i -E "s|\"(libVkLayer_khronos_validation.so)\"|\"$prefix/lib/\1\"|" \
    "$prefix/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json" || return
  export GRAPHC_TEST_NEW_STACK=$prefix
}

# configure FOLDER [CMAKE-FLAG...]. A folder that is configured keeps its settings.
configure() {
  local folder=$1
  shift
  [[ -f $folder/build.ninja ]] && return
  say "Configuring $folder/"
  # ccache takes files that use a precompiled header only with these settings.
  local sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime
  local launcher="env;CCACHE_SLOPPINESS=$sloppiness;ccache"
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" \
    -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld-22 -DCMAKE_SHARED_LINKER_FLAGS=-fuse-ld=lld-22 "$@"
}

# build FOLDER [TARGET...]
build() {
  say "Building in $1/"
  ninja -j "$(nproc)" -C "$@"
}
