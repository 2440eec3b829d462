"""Records a profile for oplens, with exact source lines.

`oplens record -- python train.py` runs this module inside the program. To mark a region or the
steps yourself, save it with `oplens record --print-module > oplens_record.py`, and then:

    import oplens_record

    with oplens_record.record("profile"):
        model(batch)

    with oplens_record.record("profile", skip=2, steps=3) as recording:
        for batch in batches:
            train(batch)
            recording.step()

It needs Python 3.9 or later, and nothing but the standard library.
"""

from .entry import install, join_running_job, record
from .trace.recording import Recording

__all__ = ["Recording", "install", "join_running_job", "record"]
