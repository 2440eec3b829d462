"""Times `oplens lp FILE --by op` beside `nsys stats`, on an Nsight export as it is grown."""

import argparse
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from measure import open_by_op, run_once

SHIFTED_BY_TIME = ("start", "end")


def grow(source: Path, target: Path, size: int) -> None:
    """Repeats every event, one copy after the other, until the file has about `size` bytes."""
    shutil.copyfile(source, target)
    with closing(sqlite3.connect(target)) as database:
        database.execute("PRAGMA journal_mode = OFF")
        database.execute("ATTACH ? AS original", [str(source)])
        tables = [
            name
            for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            if name.startswith("CUPTI_ACTIVITY_KIND_") or name == "NVTX_EVENTS"
        ]
        first, last, calls = database.execute(
            "SELECT min(start), max(end), max(correlationId) - min(correlationId) + 1 "
            "FROM CUPTI_ACTIVITY_KIND_RUNTIME"
        ).fetchone()
        period = 2 * (last - first)
        shifts = dict.fromkeys(SHIFTED_BY_TIME, period) | {"correlationId": calls}
        copies = size // source.stat().st_size
        for table in tables:
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(
                f"[{name}] + :copy * {shifts[name]}" if name in shifts else f"[{name}]"
                for name in columns
            )
            database.executemany(
                f"INSERT INTO main.{table} SELECT {values} FROM original.{table}",
                [{"copy": copy} for copy in range(1, copies)],
            )
        database.execute("UPDATE main.ANALYSIS_DETAILS SET duration = ?", [last + copies * period])
        database.commit()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="an export with CUDA and NVTX, not compressed")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 300, 1000])
    options = parser.parse_args()

    print("    size   oplens   s/GB    peak  of file     nsys  times as fast")
    with tempfile.TemporaryDirectory() as folder:
        grown = Path(folder) / "grown.sqlite"
        for megabytes in options.megabytes:
            grow(options.source, grown, megabytes * 10**6)
            size = grown.stat().st_size
            cost = open_by_op(grown, runs=3)
            stats = run_once([options.nsys, "stats", "-r", "cuda_gpu_kern_sum,nvtx_sum", grown])
            print(
                f"{size / 1e6:5.0f} MB {cost.seconds:6.2f} s {cost.seconds / size * 1e9:6.2f} "
                f"{cost.peak_bytes / 1e6:4.0f} MB {cost.peak_bytes / size:8.2f} "
                f"{stats.seconds:6.1f} s {stats.seconds / cost.seconds:14.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
