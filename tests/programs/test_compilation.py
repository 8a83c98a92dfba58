import os
import subprocess
import sys

# The smallest piece of work that needs a kernel.
SCRIPT = "import eckity_like as ek; ek.HalfCreator(terminal_set=['x']).create_batch(2).take([0])"


def test_compiling_is_announced_in_one_line_and_only_the_first_time(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert ["compiling" in line for line in first.stderr.splitlines()] == [True]
    assert first.stdout + second.stdout + second.stderr == ""
