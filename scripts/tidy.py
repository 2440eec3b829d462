"""Runs clang-tidy on every translation unit of a build, except those that have passed as they are.

In a unity build, a unit is a generated file that includes several sources. A pass is remembered
outside the checkout, under a hash of all that the unit includes, its flags, the checks and the
tool's version.

usage: python3 scripts/tidy.py BUILD_DIR NVML_PREFIX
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
FOLDERS = ("analysis", "ui", "src", "tests")  # As in HeaderFilterRegex.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "oplens-tidy"


@dataclass
class Unit:
    source: Path
    flags: list[str]
    inputs: list[Path]  # The source and all that it includes.
    configs: list[Path]  # The .clang-tidy files above its hand-written sources, nearest first.


def written_files() -> set[Path]:
    patterns = [f"{folder}/**/*.{suffix}" for folder in FOLDERS for suffix in ("cc", "h")]
    return {path for pattern in patterns for path in ROOT.glob(pattern)}


def inputs_by_object(build: Path) -> dict[str, list[Path]]:
    """Ninja's record of the files that each compilation read."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    inputs = {}
    for block in listing.strip().split("\n\n"):
        heading, *paths = block.splitlines()
        # A precompiled header differs with every build, and clang-tidy does not read it.
        read = [path.strip() for path in paths if not path.endswith(".gch")]
        inputs[heading.split(":")[0]] = [(build / path).resolve() for path in read]
    return inputs


def units_of(build: Path, written: set[Path]) -> list[Unit]:
    inputs = inputs_by_object(build)
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        read = inputs[entry["output"]]
        sources = [path for path in read if path.suffix == ".cc" and path in written]
        if not sources:
            continue  # It is protoc's output, or the precompiled header.
        words = shlex.split(entry["command"])
        flags = [word for word in words if word.startswith(("-I", "-D", "-std", "-isystem"))]
        configs = filter(Path.exists, (folder / ".clang-tidy" for folder in sources[0].parents))
        units.append(Unit(build / entry["file"], flags, read, list(configs)))
    return units


def stand_in_unit(nvml: Path) -> Unit:
    """A test compiles this file itself, with a header that the build does not have."""
    source, header = ROOT / "tests/end_to_end/pytorch/nvml_stand_in.cc", next(nvml.rglob("nvml.h"))
    flags = ["-std=c++20", f"-isystem{header.parent}"]
    return Unit(source, flags, [source, header], [ROOT / ".clang-tidy"])


@functools.cache
def digest_of(path: Path) -> bytes:
    """The same in every checkout, though a unity file names its sources by absolute path."""
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).digest()


def check(unit: Unit, build: Path, version: bytes) -> bool:
    key = hashlib.sha256(version + " ".join(unit.flags).replace(str(ROOT), "").encode())
    for path in [*unit.configs, *unit.inputs]:
        key.update(digest_of(path))
    marker = CACHE / key.hexdigest()
    if marker.exists():
        return True

    config = f"--config-file={unit.configs[0]}"
    command = [TOOL, "--quiet", config, str(unit.source), "--", *unit.flags]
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
    written = written_files()
    units = [*units_of(build, written), stand_in_unit(Path(sys.argv[2]))]
    unchecked = written.difference(*(unit.inputs for unit in units))
    for path in sorted(unchecked):
        print(f"{path.relative_to(ROOT)}: not checked, because nothing in the build reads it")

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: check(unit, build, version), units))
    print(f"clang-tidy: {sum(results)} of {len(results)} translation units are clean")
    return 0 if all(results) and not unchecked else 1


if __name__ == "__main__":
    sys.exit(main())
