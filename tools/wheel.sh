#!/usr/bin/env bash
# Builds build-portable/zeleak-VERSION-py3-none-manylinux_2_28_x86_64.whl. It needs micromamba, and installs the rest.
# Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/portable.sh

install_packages python3-venv
provide wheel-tools from_pypi scikit-build-core==1.2.1 auditwheel==6.8.2 wheel==0.48.0 packaging==26.4 pathspec==1.1.1 \
  pyelftools==0.33
tools=.toolchain/wheel-tools/bin

settings=()
for option in "${portable_options[@]}" "$@"; do settings+=("--config-settings=cmake.args=$option"); done
rm -f build-portable/*.whl
"$tools/pip" wheel -q --no-build-isolation --no-deps --wheel-dir build-portable \
  --config-settings=build-dir=build-portable "${settings[@]}" .
# The libraries are bundled already, where the command finds them once it is installed. So only the tag changes.
"$tools/wheel" tags --remove --platform-tag manylinux_2_28_x86_64 build-portable/*.whl
