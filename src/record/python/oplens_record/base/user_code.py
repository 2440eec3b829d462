"""Tells the user's source files from libraries', as oplens does when it reads a trace."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Iterator
from types import FrameType

from .compiler import uncompiled

OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + "/"
FRAMEWORKS = re.compile(
    r"(torch|torchvision|torchaudio|functorch|triton|numpy|PIL|tqdm|jax|jaxlib|keras|tf_keras"
    r"|tensorflow|tensorflow_core|tensorflow_estimator|absl)(/|$)"
)
NEVER_USERS = re.compile(
    r"torchinductor_|__autograph_generated_file|/sitecustomize\.py$"
    r"|/[a-z0-9]{2}/c[a-z0-9]{51}\.py$"  # Inductor's cache, wherever it is.
)
STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    """Innermost first."""
    while frame is not None:
        yield frame
        frame = frame.f_back


def is_own_file(path: str) -> bool:
    return path.startswith(OWN_FOLDER)


def is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


def name_on_path(path: str) -> str:
    """A file's path from the deepest entry of sys.path that holds it, as PyTorch records it."""
    folders = (os.path.join(os.path.abspath(entry), "") for entry in sys.path)
    holding = [folder for folder in folders if path.startswith(folder)]
    return path[len(max(holding, key=len, default="")) :]


@functools.cache
@uncompiled
def is_user_file(path: str) -> bool:
    if path.startswith("<"):
        return path.startswith(("<ipython-input", "<stdin>"))
    if is_own_file(path) or NEVER_USERS.search(path):
        return False
    if path.startswith(STANDARD_LIBRARY) and not is_installed(path):
        return False
    return not FRAMEWORKS.match(name_on_path(path))


def file_of(module: object) -> str | None:
    """Its Python source, if it has any."""
    # Not getattr, which would make a lazy module load.
    names = vars(module) if type(module) is type(sys) else {}
    # The script loses its __file__ when it ends.
    path = names.get("__file__") or getattr(names.get("__loader__"), "path", None)
    return path if isinstance(path, str) and path.endswith(".py") else None


def user_files_named_in(profile: bytes) -> list[str]:
    """The imported files that a profile has by path or, as an XPlane's frames do, by base name."""
    named = []
    for path in map(file_of, list(sys.modules.values())):
        if path is None or not is_user_file(path):
            continue
        in_frame = b"$" + os.fsencode(os.path.basename(path)) + b":"
        if os.fsencode(path) in profile or (not is_installed(path) and in_frame in profile):
            named.append(path)
    return named
