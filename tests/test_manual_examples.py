"""Follows the README and each page of docs/ as a reader would: its fenced blocks run in order, in a folder of its own.

A fence gives a language and may then name a file, as in "```c main.c". `RUNNERS` says what is done with each language.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *sorted(page.relative_to(ROOT).as_posix() for page in (ROOT / "docs").glob("*.md"))]

NOT_RUNNABLE = {"text", "nginx"}  # conda-forge's nginx lacks the DAV module.
BUILT_LATER = (".c", ".comp", ".cl")

# The files that a page uses and does not show, and where they are under examples/.
SCALE = {"scale.mlir": "quickstart/scale.mlir"}
SAXPY = {"saxpy.mlir": "cmake/saxpy.mlir"}
MAIN = {"main.c": "quickstart/main.c"}
TRANSPOSE = {"kernels/transpose.mlir": "project/kernels/transpose.mlir"}
GIVEN = {
    "README.md": MAIN,
    "docs/builders.md": SCALE | MAIN | TRANSPOSE,
    "docs/cmake.md": SAXPY | TRANSPOSE | {"main.c": "cmake/main.c"},
    "docs/manifest.md": TRANSPOSE | {"kernels/add.mlir": "project/kernels/add.mlir"},
}
ENVIRONMENT = 'import spvforge.scons\nenv = Environment(tools=["default", spvforge.scons.generate])\n'


class Block(NamedTuple):
    line: int
    language: str
    name: str
    text: str


class Reader:
    """A folder and an empty cache."""

    def __init__(self, scratch, given):
        self.folder = scratch / "my prøject"
        self.folder.mkdir()
        for name, example in given.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(ROOT / "examples" / example, self.folder / name)
        self.environment = os.environ | {"SPVFORGE_CACHE_DIR": str(scratch / "cache")}
        self.environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))  # It has the harness.

    def save(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def run(self, *words):
        """Returns all that the command printed."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        done = subprocess.run(words, cwd=self.folder, env=self.environment, timeout=300, **streams)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def shell(self, script):
        return self.run("bash", "-euo", "pipefail", "-c", script)


def run_sh(reader, block):
    """The files that its comments name must then exist."""
    reader.shell(block.text)
    for comment in re.findall(r" # (.*)", block.text):
        for name in re.findall(r"[\w./]+\.[a-z]+\b", comment):
            assert (reader.folder / name).exists(), f"{name} was not written"


def run_console(reader, block):
    """Each `$ command` must print the lines below it."""
    before, *steps = re.split(r"^\$ ", block.text, flags=re.MULTILINE)
    assert not before, "a console block starts with '$ '"
    for step in steps:
        command, _, printed = step.partition("\n")
        assert reader.shell(command) == printed


def run_python(reader, block):
    """An SConstruct is built and its `app` run, tests go to pytest, and a script must print what its comments say."""
    if block.name == "SConstruct":
        reader.save(block.name, block.text if "Environment(" in block.text else ENVIRONMENT + block.text)
        assert re.search(r"spvforge: \d+ compiled, \d+ cached, 0 failed", reader.run("scons", "-Q", "-j2"))
        if 'Program("app"' in block.text:
            reader.run("./app")
    elif "\ndef test_" in block.text:
        reader.run(sys.executable, "-m", "pytest", reader.save("test_example.py", block.text))
    else:
        printed = reader.run(sys.executable, reader.save(block.name or "example.py", block.text))
        assert printed.splitlines() == re.findall(r"^print\(.*\)  # (.*)", block.text, re.MULTILINE)


def run_mlir(reader, block):
    name = reader.save(block.name or "../example.mlir", block.text)
    reader.run("spvforge", "compile", name, "-o", "../checked", "--validate", "--no-cache")


def run_yaml(reader, block):
    reader.run("spvforge", "build", reader.save("spvforge.yaml", block.text), "--validate")


def run_c(reader, block):
    """It must compile. One with a name quotes a header that an earlier block made."""
    flags = ["-std=c99", "-Wall", "-Werror", "-fsyntax-only", "-I.", "-DSPVFORGE_WITH_CPU"]
    if block.name:
        flags += ["-include", block.name]  # The compiler refuses a second declaration with another type.
        declared = re.findall(r"^\w[\w ]* (\w+)[\[(;]", block.text, re.MULTILINE)
        assert declared and set(declared) <= set(re.findall(r"\w+", reader.read(block.name)))
    reader.run("cc", *flags, reader.save("../example.c", block.text))


def run_json(reader, block):
    """It shows a file that an earlier block made."""
    assert block.name, "name the file that this block shows"
    assert json.loads(block.text) == json.loads(reader.read(block.name))


def run_cmake(reader, block):
    """A `CMakeLists.txt` is saved for a later block to configure. Other lines are added to it, and built."""
    reader.save("CMakeLists.txt", ("" if block.name else reader.read("CMakeLists.txt")) + block.text)
    if not block.name:
        reader.run("cmake", "--build", "build")


RUNNERS = {
    "cmake": run_cmake,
    "sh": run_sh,
    "console": run_console,
    "python": run_python,
    "mlir": run_mlir,
    "yaml": run_yaml,
    "c": run_c,
    "json": run_json,
}


def find_blocks(markdown):
    for token in MarkdownIt().parse(markdown):
        if token.type in ("fence", "code_block"):
            language, _, name = token.info.strip().partition(" ")
            yield Block(token.map[0] + 1, language, name, token.content)


def follow(page, markdown, reader):
    blocks = [block for block in find_blocks(markdown) if block.language not in NOT_RUNNABLE]
    for index, block in enumerate(blocks):
        try:
            if block.name.endswith(BUILT_LATER):
                assert any(block.name in later.text for later in blocks[index + 1 :]), "no later block builds it"
                reader.save(block.name, block.text)
            else:
                assert block.language in RUNNERS, f"a block is one of {[*RUNNERS]}, or else {sorted(NOT_RUNNABLE)}"
                RUNNERS[block.language](reader, block)
        except Exception as error:
            error.add_note(f"in the block at {page}:{block.line}")
            raise


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tmp_path):
    follow(page, (ROOT / page).read_text(encoding="utf-8"), Reader(tmp_path, GIVEN.get(page, SCALE | SAXPY)))


@pytest.mark.parametrize(
    "markdown",
    [
        "```\ntrue\n```",
        "```rust\nfn main() {}\n```",
        "    true",
        "- In a list:\n\n  ~~~sh\n  false\n  true\n  ~~~",
        "```sh\ntrue  # writes a.spv\n```",
        "```console\n$ echo 1\n2\n```",
        "```python\nprint(1)  # 2\n```",
        "```mlir\nfunc.nope\n```",
        "```c main.c\nint main(void) { return 0; }\n```",
        "```sh\necho 'void f(int);' > a.h\n```\n```c a.h\nvoid f(float);\n```",
        "```sh\necho 'void f(int);' > a.h\n```\n```c a.h\nvoid g(int);\n```",
        "```sh\necho 1 > a.json\n```\n```json a.json\n2\n```",
    ],
)
def test_a_block_that_is_wrong_or_not_run_fails(markdown, tmp_path):
    with pytest.raises(AssertionError, match=r"in the block at page\.md:\d"):
        follow("page.md", markdown, Reader(tmp_path, {}))
