#!/usr/bin/env bash
# Builds build/zeleak_VERSION_amd64.deb, for the Debian release that it runs on. It needs micromamba, and installs the rest.
# Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

install_build_packages
install_packages dpkg-dev file
provide_loader
[[ -d build ]] || cmake -S . -B build -DBUILD_TESTING=OFF "$@"
cmake -S . -B build -DZELEAK_LOADER="$PWD/.toolchain/loader" "$@"
cmake --build build
cpack --config build/CPackConfig.cmake -G DEB -B build
