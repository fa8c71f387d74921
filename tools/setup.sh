# shellcheck shell=bash
# Sourced by the other scripts and .ci/run, from the top of the checkout.

# Installs those of the named Debian packages that are missing.
install_packages() {
  local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_packages() {
  install_packages g++ cmake ninja-build python3 libze-dev libze1 libspdlog-dev libfmt-dev libdw-dev libcli11-dev \
    nlohmann-json3-dev spirv-headers
}

# provide NAME COMMAND...: has the command fill .toolchain/NAME, whose path it gets first, unless it has done so already.
provide() {
  local prefix=$PWD/.toolchain/$1
  [[ -f $prefix/complete && $(<"$prefix/complete") == "${*:2}" ]] && return
  echo "Fetching ${*:3}"
  rm -rf "$prefix"
  "$2" "$prefix" "${@:3}"
  echo "${*:2}" >"$prefix/complete"
}

# from_conda_forge PREFIX PACKAGE...
from_conda_forge() { micromamba create -q -y -p "$1" -c conda-forge "${@:2}"; }

# from_pypi PREFIX PACKAGE...: a virtual environment with exactly these, so that every version is pinned.
from_pypi() {
  /usr/bin/python3 -m venv "$1"
  "$1/bin/pip" install -q --no-deps --only-binary :all: "${@:2}"
}

# from_debian PREFIX SUITE PACKAGE...: unpacks packages of any suite, from this machine's mirror, and installs nothing.
from_debian() {
  local state=$1/apt mirror package
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  mkdir -p "$state/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::Cache=$state"
    -o "Dir::State::Lists=$state/lists" -o Dir::State::Status=/dev/null -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  (cd "$state" && "${apt[@]}" download "${@:3}")
  for package in "$state"/*.deb; do dpkg-deb --extract "$package" "$1"; done
  rm -r "$state"
}

# The catalogue is derived from these. The oldest headers that zeleak builds with are Debian 12's own.
provide_newest_headers() { provide newest-headers from_debian forky libze-dev=1.32.0-1; }

# The loader that the packages carry for simulated runs. Later ones need a newer C++ library than Debian 12 has.
provide_loader() {
  provide loader from_conda_forge --no-deps level-zero=1.29.0
  # conda-forge's package lacks the text of the licence.
  provide_newest_headers
  cp .toolchain/newest-headers/usr/share/doc/libze-dev/copyright .toolchain/loader/
}

# These apply only to a build directory that has no generator yet, and to builds that name no number of jobs.
export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
