"""Runs clang-tidy on every source file of a build, except those that have passed as they are.

A pass is remembered outside the checkout, under a hash of the file, the headers it includes, its
flags, the checks and the tool's version.

usage: python3 scripts/tidy.py BUILD_DIR
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TOOL = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "oplens-tidy"


@dataclass
class Unit:
    source: Path
    flags: list[str]
    inputs: list[Path]  # The source and all that it includes.


def inputs_by_object(build: Path) -> dict[str, list[Path]]:
    """Ninja's record of the files that each compilation read."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    inputs = {}
    for block in listing.strip().split("\n\n"):
        heading, *paths = block.splitlines()
        # A precompiled header differs with every build, and clang-tidy does not read it.
        read = [path.strip() for path in paths if not path.endswith(".gch")]
        inputs[heading.split(":")[0]] = [build / path for path in read]
    return inputs


def units_of(build: Path) -> list[Unit]:
    inputs = inputs_by_object(build)
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = (build / entry["file"]).resolve()
        if source.is_relative_to(build) or source.suffix != ".cc":
            continue  # It is generated, or is the precompiled header.
        words = shlex.split(entry["command"])
        flags = [word for word in words if word.startswith(("-I", "-D", "-std", "-isystem"))]
        units.append(Unit(source, flags, inputs[entry["output"]]))
    return units


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def check(unit: Unit, build: Path, version: bytes) -> bool:
    configs = [folder / ".clang-tidy" for folder in unit.source.parents]
    key = hashlib.sha256(version + " ".join(unit.flags).replace(str(ROOT), "").encode())
    for path in [*filter(Path.exists, configs), *unit.inputs]:
        key.update(digest_of(path))
    marker = CACHE / key.hexdigest()
    if marker.exists():
        return True

    command = [TOOL, "--quiet", str(unit.source), "--", *unit.flags]
    done = subprocess.run(command, cwd=build, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
        return False
    marker.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    CACHE.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TOOL, "--version"])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: check(unit, build, version), units_of(build)))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
