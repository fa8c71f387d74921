#!/usr/bin/env bash
# Fetches Intel's GPU driver and libraries into .toolchain, for the tests in tests/driver and tests/clients.
# tools/test.sh must have run.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

install_packages python3-venv libllvm14 libclang-cpp14 libopencl-clang14 libllvmspirvlib14
# No later stable suite has the driver.
provide gpu-driver from_debian bookworm intel-opencl-icd=22.43.24595.41-1 libigdgmm12=22.3.3+ds1-1 \
  libigc1=1.0.12504.6-1+deb12u1 libigdfcl1=1.0.12504.6-1+deb12u1
# What goes with the compiler in .toolchain/sycl-2025.
provide libraries-2025 from_pypi intel-openmp==2025.3.2 mkl==2025.3.1 mkl-include==2025.3.1 \
  onemkl-sycl-blas==2025.3.1 onemkl-sycl-include==2025.3.1 impi-rt==2021.17.2 impi-devel==2021.17.2
# The compiler looks for OpenMP's device libraries in its own tree alone.
ln -sfT "$PWD/.toolchain/libraries-2025/opt/compiler/lib" .toolchain/sycl-2025/opt/compiler/lib
# The oldest SYCL that is traced, and the headers of the releases that no other folder has.
provide sycl-2025.1 from_pypi {intel-sycl-rt,intel-cmplr-lib-rt,intel-cmplr-lib-ur}==2025.1.1 umf==0.10.0 tcmlib==1.3.0
for release in 2025.2.2 2026.0.0 2026.1.2; do provide "sycl-${release%.*}" from_pypi "intel-sycl-rt==$release"; done
provide torch from_conda_forge 'pytorch=2.13.0=cpu_generic*' python=3.12
provide dpnp from_pypi dpctl==0.22.1 dpnp==0.20.0 numpy==2.4.6 \
  {dpcpp-cpp-rt,intel-cmplr-lib-rt,intel-cmplr-lib-ur,intel-cmplr-lic-rt,intel-opencl-rt,intel-openmp,intel-sycl-rt}==2026.2.1 \
  {mkl,onemkl-sycl-{blas,dft,lapack,rng,vm}}==2026.2.0 tbb==2023.2.0 tcmlib==1.6.0 umf==1.2.0 \
  pytest==9.2.0 iniconfig==2.3.1 packaging==26.4 pluggy==1.7.0 Pygments==2.21.1
