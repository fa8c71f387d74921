#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the unit and whole-process tests. Arguments go to pytest.
# With CI=true, warnings are errors and a skipped test is a failure.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

install_build_packages
install_packages libgtest-dev libgmock-dev libunwind-dev llvm-14-tools mpich libmpich-dev python3-jsonschema \
  python3-pytest python3-pytest-xdist chromium fonts-dejavu-core tmux man-db time gdb libdebuginfod1 valgrind

options=(-DBUILD_TESTING=ON)
provide_newest_headers
if command -v micromamba >/dev/null; then
  provide_loader
  options+=(-DZELEAK_LOADER="$PWD/.toolchain/loader")
  provide sycl-2025 from_conda_forge dpcpp_impl_linux-64=2025.3.2 level-zero=1.33.1
  # Debian 12's validator knows no function pointers.
  provide spirv-tools from_conda_forge spirv-tools=2026.4
  # This compiler cannot parse the headers of a later libstdc++.
  provide sycl-2024 from_conda_forge dpcpp_impl_linux-64=2024.2.1 level-zero=1.33.1 libstdcxx-devel_linux-64=13 \
    libgcc-devel_linux-64=13
elif [[ ! -d .toolchain/sycl-2025 ]]; then
  echo "micromamba is not installed, so the tests that need SYCL or loader 1.33 cannot run; they are listed at the end."
fi

[[ ${CI:-} == true ]] && options+=(-DZELEAK_WERROR=ON)
cmake -S . -B build "${options[@]}"
cmake --build build
ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(nproc)"
# Debian's interpreter, which is the one that sees Debian's Python packages.
/usr/bin/python3 -m pytest -q -n "$(nproc)" "$@"
