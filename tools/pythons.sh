#!/usr/bin/env bash
# Fetches the interpreters and packages for the tests in tests/pythons into .toolchain.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

for version in 3.9.23 3.10.22 3.11.17 3.12.15; do provide "python-${version%.*}" from_conda_forge "python=$version=*_cpython"; done
provide python-3.13 from_conda_forge 'python=3.13.16=*_cp313'
provide python-3.14 from_conda_forge 'python=3.14.8=*_cp314'
provide python-3.15 from_conda_forge 'python=3.15.1=*_cp315'
# Those whose frames zeleak does not read.
provide python-3.14t from_conda_forge 'python=3.14.7=*_cp314t'
provide python-pypy from_conda_forge pypy3.9=7.3.16

install_packages python3-venv
provide python-tools from_pypi numpy==2.4.6 pytest==9.2.0 iniconfig==2.3.1 packaging==26.4 pluggy==1.7.0 Pygments==2.21.1 \
  pytest-cov==7.1.0 coverage==7.18.1 pytest-rerunfailures==16.7 pytest-timeout==2.4.0 pytest-xdist==3.9.0 execnet==2.1.2 \
  ipykernel==7.4.0 ipython==9.19.1 jupyter_client==8.10.0 jupyter_core==5.9.1 asttokens==3.0.2 comm==0.2.3 \
  executing==2.3.0 ipython_pygments_lexers==1.2.0 matplotlib-inline==0.2.2 nest-asyncio2==1.7.4 pexpect==4.9.0 \
  platformdirs==4.16.0 prompt_toolkit==3.0.53 psutil==7.2.2 ptyprocess==0.7.0 pure_eval==0.2.4 python-dateutil==4.0.0 \
  pyzmq==27.3.0 stack-data==0.6.3 tornado==6.6.2 traitlets==5.16.1 typing_extensions==4.16.0 wcwidth==0.9.6
