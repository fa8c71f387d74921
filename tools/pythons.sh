#!/usr/bin/env bash
# Fetches the interpreters for the tests in tests/pythons into .toolchain.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

for version in 3.9.23 3.10.22 3.11.17 3.12.15; do provide "python-${version%.*}" from_conda_forge "python=$version=*_cpython"; done
provide python-3.13 from_conda_forge 'python=3.13.16=*_cp313'
provide python-3.14 from_conda_forge 'python=3.14.8=*_cp314'
# Those whose frames zeleak does not read.
provide python-3.14t from_conda_forge 'python=3.14.7=*_cp314t'
provide python-3.15 from_conda_forge 'python=3.15.1=*_cp315'
provide python-pypy from_conda_forge pypy3.9=7.3.16
