"""Times `oplens lp FILE --by op` beside protobuf's ParseFromString, on an XPlane as it is grown."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from measure import ROOT, open_by_op

TOOL = ROOT / "build" / "tests" / "xspace_tool"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, help="by default, the JAX example")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[50, 160, 500])
    options = parser.parse_args()
    source = options.source or next((ROOT / "examples" / "jax").rglob("*.xplane.pb"))

    print("   size   oplens   s/GB    peak  of file    parse  times as fast")
    with tempfile.TemporaryDirectory() as folder:
        grown = Path(folder) / "grown.xplane.pb"
        for megabytes in options.megabytes:
            subprocess.run([TOOL, "grow", source, grown, str(megabytes * 10**6)], check=True)
            size = grown.stat().st_size
            parse = float(subprocess.check_output([TOOL, "parse", grown]))
            cost = open_by_op(grown)
            print(
                f"{size / 1e6:4.0f} MB {cost.seconds:6.2f} s {cost.seconds / size * 1e9:6.2f} "
                f"{cost.peak_bytes / 1e6:4.0f} MB {cost.peak_bytes / size:8.2f} "
                f"{parse:6.2f} s {parse / cost.seconds:14.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
