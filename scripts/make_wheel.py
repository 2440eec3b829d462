"""Makes a wheel of an installed tree of oplens, and prints its path.

usage: make_wheel.py PREFIX VERSION MACHINE FOLDER
"""

import base64
import hashlib
import stat
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The program is static, so it runs with any C library. These are the oldest that pip knows on Arm.
PLATFORMS = ("manylinux2014", "manylinux_2_17", "musllinux_1_1")

METADATA = """\
Metadata-Version: 2.1
Name: oplens
Version: {version}
Summary: A terminal profiler for machine-learning traces
License: Apache-2.0
Requires-Python: >=3.9
Classifier: Environment :: Console :: Curses
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Description-Content-Type: text/markdown

{readme}"""


def contents(prefix: Path, version: str, machine: str) -> dict[str, bytes]:
    data, info = f"oplens-{version}.data", f"oplens-{version}.dist-info"
    package = ROOT / "src/python/oplens"
    paths = {
        "oplens/__init__.py": package / "__init__.py",
        "oplens/py.typed": package / "py.typed",
        f"{data}/scripts/oplens": prefix / "bin/oplens",
    }
    recorder = ROOT / "src/record/python"
    for path in sorted(recorder.glob("oplens_record/**/*.py")):
        paths[str(path.relative_to(recorder))] = path
    for path in sorted((prefix / "share").rglob("*")):
        if path.is_file():
            paths[f"{data}/data/{path.relative_to(prefix)}"] = path
    paths[f"{info}/LICENSE"] = ROOT / "LICENSE"
    paths[f"{info}/NOTICES"] = prefix / "share/doc/oplens/copyright"

    files = {name: path.read_bytes() for name, path in paths.items()}
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    files[f"{info}/METADATA"] = METADATA.format(version=version, readme=readme).encode()
    tags = "".join(f"Tag: py3-none-{platform}_{machine}\n" for platform in PLATFORMS)
    wheel = f"Wheel-Version: 1.0\nGenerator: oplens\nRoot-Is-Purelib: false\n{tags}"
    files[f"{info}/WHEEL"] = wheel.encode()
    record = "".join(record_line(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    return files


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def main() -> None:
    prefix, version, machine, folder = sys.argv[1:]
    platforms = ".".join(f"{platform}_{machine}" for platform in PLATFORMS)
    target = Path(folder, f"oplens-{version}-py3-none-{platforms}.whl")
    draft = target.with_suffix(".partial")
    with zipfile.ZipFile(draft, "w") as wheel:
        for name, content in contents(Path(prefix), version, machine).items():
            member = zipfile.ZipInfo(name)  # It has a fixed date, so equal files give equal wheels.
            mode = 0o755 if ".data/scripts/" in name else 0o644
            member.external_attr = (stat.S_IFREG | mode) << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED)
    print(draft.replace(target))


if __name__ == "__main__":
    main()
