#!/usr/bin/env bash
# Builds build-portable/zeleak-VERSION-Linux.tar.gz, which needs nothing but glibc 2.28: RHEL 8, SLES 15 SP3 and later.
# It needs micromamba, and installs the rest. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/portable.sh

cmake -S . -B build-portable "${portable_options[@]}" "$@"
cmake --build build-portable
cpack --config build-portable/CPackConfig.cmake -G TGZ -B build-portable
