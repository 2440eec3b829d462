"""`hang` on the dumps of real jobs, on constructed NCCL ones, and on pickles that do not behave."""

import json
import pickle
import shutil

from harness import OPLENS, ROOT, ProgramTest

CHAIN = ROOT / "tests/fixtures/hang-chain"


def entry(number, name="all_reduce", state="scheduled", group="0", size=4, p2p=False):
    return {
        "collective_seq_id": 0 if p2p else number,
        "p2p_seq_id": number if p2p else 0,
        "is_p2p": p2p,
        "process_group": (group, "default_pg"),
        "profiling_name": f"nccl:{name}",
        "state": state,
        "input_sizes": [[size]],
        "frames": [{"filename": "train.py", "line": 10 + number, "name": "main"}],
    }


class Hang(ProgramTest):
    def states(self, *entries_of_ranks, encode=pickle.dumps, groups=lambda rank: {}):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        (self.folder / "out").mkdir()
        for rank, entries in enumerate(entries_of_ranks):
            if entries is not None:
                dump = {"version": "2.10", "pg_config": groups(rank), "entries": entries}
                (self.folder / f"out/dump_{rank}").write_bytes(encode(dump))
        rows = self.table("hang", "out")
        rows.sort(key=lambda row: row["rank"])
        return " ".join(row["state"] + "!" * row["at_fault"] for row in rows)

    def test_each_state(self):
        done, waits = entry(1, state="completed"), entry(1)
        crossed = [entry(1), entry(1, group="1")]
        for expected, ranks in {
            "idle idle": ([done], [done]),
            "all-arrived all-arrived": ([waits], [waits]),
            "waiting never-arrived!": ([done, entry(2)], [done]),
            "waiting no-dump! waiting": ([waits], None, [waits]),
            "waiting no-dump never-arrived!": ([waits], None, []),
            "waiting other-size! waiting": ([waits], [entry(1, size=5)], [waits]),
            "other-collective! other-collective!": ([waits], [entry(1, "broadcast")]),
            "stalled! waiting": ([waits], [entry(1, state="started")]),
            "waiting waiting wrong-order!": (crossed, crossed, crossed[::-1]),
            "never-arrived! waiting idle": ([], [entry(1, "recv 1<-0", p2p=True)], []),
        }.items():
            self.assertEqual(self.states(*ranks), expected)

    def test_sibling_groups_of_one_name_are_apart(self):
        def groups(rank):
            return {"1": {"ranks": "[0, 1]" if rank < 2 else "[2, 3]"}}

        done, waits = [entry(1, state="completed", group="1")], [entry(1, group="1")]
        states = self.states(done, done, waits, [], groups=groups)
        self.assertEqual(states, "idle idle waiting never-arrived!")

    def test_an_empty_dump_gives_a_notice(self):
        self.states([], [], [])
        (self.folder / "out/dump_2").write_bytes(b"")
        result = self.run_command(OPLENS, "hang", "out")
        self.assertRegex(result.stderr, "dump_0: this dump is empty")
        self.assertRegex(result.stderr, "dump_2: skipped: the file is empty")
        self.assertIn("cannot show who waits", result.stdout)

    def test_advise_leads_with_the_hang(self):
        first = self.table("advise", str(CHAIN))[0]
        self.assertEqual((first["rule"], first["rank"], first["line"]), ("stalled", 3, 33))

    def test_every_protocol_and_json_read_alike(self):
        encoders = [
            lambda dump, number=number: pickle.dumps(dump, number) for number in range(2, 6)
        ]
        for encode in (
            *encoders,
            lambda dump: b"\xef\xbb\xbf" + json.dumps(dump, indent=1).encode(),
        ):
            long = [entry(number, state="completed", size=2**40) for number in range(1, 2500)]
            states = self.states([*long, entry(2500)], long, encode=encode)
            self.assertEqual(states, "waiting never-arrived!")

    def test_a_real_chain_of_waits_leads_to_one_rank_and_its_line(self):
        text = self.output(str(CHAIN))
        self.assertRegex(text, r"^Rank 3 never arrived at all_reduce #3 .* train.py:33")
        rows = json.loads(self.output("hang", str(CHAIN), "--format=json", "--filter", "rank:0"))
        self.assertEqual([(row["waits_for"], row["cause"]) for row in rows], [("2", "3")])

    def test_packs_of_dumps_give_the_same(self):
        self.assertEqual(self.run_command(OPLENS, "pack", str(CHAIN), "-O", "out").returncode, 0)
        self.assertEqual(self.output("hang", "out"), self.output("hang", str(CHAIN)))

    def assert_refused(self, data, words, name="dump_0"):
        (self.folder / name).write_bytes(data)
        result = self.run_command(OPLENS, "hang", name)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertRegex(result.stderr, f"(?m)^oplens: {name}: .*{words}")

    def test_nothing_in_a_pickle_is_run(self):
        class Trap:
            def __reduce__(self):
                return open, ("sprung", "w")

        self.assert_refused(pickle.dumps({"pg_config": Trap()}), "object")
        self.assertFalse((self.folder / "sprung").exists())

    def test_damage(self):
        start = pickle.dumps({"pg_config": {}}, 2)[:-1]
        ring = []
        ring.append(ring)
        wide = entry(1) | {"input_sizes": [[1] * 3000] * 3000}
        for data, words in (
            (start, "truncated"),
            (start + b"(" * 65, "limit"),
            (start + b"X\xff\xff\xff\x7f", "limit"),
            (start + b"h\x63", "unknown"),
            (start + b"aa.", "empty"),
            (pickle.dumps({"pg_config": {}, "entries": ring}), "wrong type"),
            (pickle.dumps({"pg_config": {}, "entries": [wide] * 3000}), "limit"),
        ):
            self.assert_refused(data, words)
        self.assert_refused(start + b".", "no rank", name="dump")
