import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]


def run(*command, status=0, env={}, cwd=None):
    done = subprocess.run(command, env=os.environ | env, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True)
    assert done.returncode == status, done.stdout
    return done.stdout
