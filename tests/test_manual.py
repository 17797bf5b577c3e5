"""The manual agrees with the compiler."""

import re
import subprocess
import sys
from pathlib import Path

from spvforge import limits

ROOT = Path(__file__).parent.parent


def test_the_table_of_ops():
    subprocess.run([sys.executable, ROOT / "scripts/generate_op_table.py", "--check"], check=True)


def test_the_manual_states_each_limit():
    table = (ROOT / "docs/input.md").read_text(encoding="utf-8").partition("## Limits")[2]
    values = [value for name, value in vars(limits).items() if name.isupper()]
    expected = [f"{n >> 30} GiB" if n >> 30 else f"{n >> 20} MiB" if n >> 20 else f"{n:,}" for n in values]
    assert sorted(re.findall(r"\| ([\d,]+(?: [MG]iB)?)[^|]*\|$", table, re.MULTILINE)) == sorted(expected)
