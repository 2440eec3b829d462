"""Tells the user's source files from libraries', as oplens does when it reads a trace."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Iterator
from types import FrameType

from .compiler import uncompiled

FRAMEWORKS = re.compile(
    r"(torch|torchvision|torchaudio|functorch|triton|numpy|PIL|tqdm|jax|jaxlib|keras|tf_keras"
    r"|tensorflow|tensorflow_core|tensorflow_estimator|absl)(/|$)"
)
NEVER_USERS = re.compile(
    r"oplens_record|torchinductor_|__autograph_generated_file"
    r"|/[a-z0-9]{2}/c[a-z0-9]{51}\.py$"  # Inductor's cache, wherever it is.
)
STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    """Innermost first."""
    while frame is not None:
        yield frame
        frame = frame.f_back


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
    if NEVER_USERS.search(path) or (path.startswith(STANDARD_LIBRARY) and not is_installed(path)):
        return False
    return not FRAMEWORKS.match(name_on_path(path))


def user_files_named_in(profile: bytes) -> list[str]:
    """The imported files that a profile has by path or, as an XPlane's frames do, by base name."""
    named = []
    for module in list(sys.modules.values()):
        # Not getattr, which would make a lazy module load.
        names = vars(module) if type(module) is type(sys) else {}
        # The script loses its __file__ when it ends.
        path = names.get("__file__") or getattr(names.get("__loader__"), "path", None)
        if not isinstance(path, str) or not path.endswith(".py") or not is_user_file(path):
            continue
        in_frame = b"$" + os.fsencode(os.path.basename(path)) + b":"
        if os.fsencode(path) in profile or (not is_installed(path) and in_frame in profile):
            named.append(path)
    return named
