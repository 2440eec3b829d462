"""Python runs this as it starts, because oplens puts its folder first on PYTHONPATH."""

import os
import sys


def start_recorder() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    try:
        if sys.hexversion >= 0x03090000:
            __import__("oplens_record").install()
    finally:
        sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]


def run_hidden_sitecustomize() -> None:
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)


try:
    start_recorder()
finally:
    run_hidden_sitecustomize()
