#!/usr/bin/env bash
# Installs what is missing, builds zeleak, and traces a leaking program on the simulated driver.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

install_build_packages
[[ -f build/build.ninja || -f build/Makefile ]] || cmake -S . -B build -DBUILD_TESTING=OFF
cmake --build build --target zeleak_command
c++ -g examples/leak.cpp -o build/leak -lze_loader

# Relative paths, because neither variable can hold a space.
set -x
ZE_ENABLE_ALT_DRIVERS=build/lib/zeleak/libzeleak_sim.so LD_PRELOAD=build/lib/libzeleak.so build/leak
