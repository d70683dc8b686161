import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize("file", sorted(Path(__file__).parent.glob("viewer/*.test.js")), ids=lambda file: file.name)
def test_the_viewers_logic_passes_its_tests_without_a_browser(program, file):
    done = subprocess.run([program("node"), "--test", file], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout
