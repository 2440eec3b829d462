"""What `record` must not do to a job. Stand-ins play the parts of CUDA."""

import os

from harness import ProgramTest
from programs import JAX, TORCH


class PyTorch(ProgramTest):
    python = os.environ["OPLENS_TORCH_PYTHON"]

    def test_it_does_not_ask_for_cuda(self):
        main = """
            import traceback
            def spy():
                if any("oplens" in each.filename for each in traceback.extract_stack()[-4:-1]):
                    print("asked")
                return False
            torch.cuda.is_available = torch.cuda._lazy_init = spy
            train(9)
        """
        self.write("train.py", TORCH, main)
        self.assertEqual(self.record().stdout, "")
        self.assertEqual(len(self.rows("step")), 3)

    def test_it_leaves_the_profiler_alone_while_a_graph_is_captured(self):
        main = """
            capturing = False
            torch.cuda.is_initialized = torch.cuda.is_current_stream_capturing = lambda: capturing
            torch.cuda.synchronize = lambda *_: print("synchronised")
            def each(step):
                global capturing
                print(int(torch.autograd._profiler_enabled()), end="")
                capturing = step in (2, 6)
            train(11, each)
        """
        self.write("train.py", TORCH, main)
        self.assertEqual(self.record().stdout, "00001111000")

    def test_the_profiler_does_not_stay_on_when_steps_stop_coming(self):
        main = """
            train(4)
            for _ in range(70):
                time.sleep(0.1)
            print(torch.autograd._profiler_enabled())
        """
        self.write("train.py", TORCH, main)
        self.assertEqual(self.record().stdout, "False\n")
        self.assertEqual(self.calls("step", "op=aten::gelu"), {3: 1})

    def test_spawned_loader_workers_record_nothing(self):
        main = """
            class Rows(torch.utils.data.Dataset):
                def __len__(self):
                    return 40
                def __getitem__(self, index):
                    time.sleep(0.05)
                    assert not torch.autograd._profiler_enabled()
                    return net(batch[0]).detach().sum() * batch[0]
            if __name__ == "__main__":
                options = {"num_workers": 1, "multiprocessing_context": "spawn"}
                train(40, batches=torch.utils.data.DataLoader(Rows(), **options))
        """
        self.write("train.py", TORCH, main)
        for flags in ([], ["--seconds", "99"]):
            self.record(*flags)
            for pattern in ("*.oplens-light", "*.oplens-lines"):
                self.assertEqual(len(list(self.folder.glob(f"out/{pattern}"))), 1)
            (self.folder / "out").rename(self.folder / f"with{len(flags)}")


class Jax(ProgramTest):
    python = os.environ["OPLENS_JAX_PYTHON"]

    def test_it_stands_aside_for_profile_guided_latency_estimation(self):
        main = """
            jax.config.update("jax_enable_pgle", True)
            for _ in range(12):
                weights = update(weights, batch)
            print("done")
        """
        self.write("train.py", JAX, main)
        result = self.record()
        self.assertEqual(result.stdout, "done\n")
        self.assertIn("PGLE", result.stderr)
        self.assertEqual(list(self.folder.glob("out/**/*.xplane.pb")), [])
