# shellcheck shell=bash
# Sourced by tarball.sh and wheel.sh, from the top of the checkout. It fetches a toolchain for glibc 2.28, and sets
# portable_options to the CMake options that use it in build-portable.
source tools/setup.sh

install_packages cmake ninja-build python3
provide_newest_headers
provide_loader
provide portable from_conda_forge gxx_linux-64=12.4.0 sysroot_linux-64=2.28 elfutils=0.194 fmt=9.1.0 spdlog=1.11.0 \
  cli11=2.3.2 nlohmann_json=3.11.3 spirv-headers=1.4.350.0
toolchain=$PWD/.toolchain/portable
# This compiler would write its own folder into every binary's search path.
sed -i 's|%{!static:-rpath [^}]*}||' "$toolchain"/lib/gcc/x86_64-conda-linux-gnu/*/specs

# The terms of what is bundled or linked in go with it.
mkdir -p build-portable/licences
for name in elfutils libzlib zstd liblzma bzip2 fmt spdlog cli11 nlohmann_json spirv-headers; do
  package=$(python3 -c 'import json, sys; print(json.load(open(sys.argv[1]))["extracted_package_dir"])' \
    "$toolchain/conda-meta/$name"-[0-9]*.json)
  cp -rT "$package/info/licenses" "build-portable/licences/$name"
done

# This compiler sees an overrun in fmt's own code, where there is none.
# shellcheck disable=SC2034 # for the scripts that source this
portable_options=("-DCMAKE_CXX_FLAGS=-Wno-array-bounds -Wno-stringop-overflow" -DZELEAK_PORTABLE=ON -DBUILD_TESTING=OFF
  -DZELEAK_LOADER="$PWD/.toolchain/loader" -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O2
  -DCMAKE_PREFIX_PATH="$toolchain" -DPython3_EXECUTABLE="$(command -v python3)"
  -DCMAKE_C_COMPILER="$toolchain/bin/x86_64-conda-linux-gnu-gcc"
  -DCMAKE_CXX_COMPILER="$toolchain/bin/x86_64-conda-linux-gnu-g++"
  -DCMAKE_BUILD_RPATH="$toolchain/lib" -DLEVEL_ZERO_INCLUDE_DIR="$PWD/.toolchain/newest-headers/usr/include")
