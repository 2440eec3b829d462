"""Real programs with a planted fault must get its rule and line, and healthy ones no warning."""

import os

from harness import ProgramTest
from programs import JAX, KERAS, TORCH


class FindingTest(ProgramTest):
    def assert_found(self, rule, text, *parts, status=0):
        self.write("train.py", *parts)
        self.record(status=status)
        self.assertIn((rule, self.line_of(text)), self.warnings())

    def assert_healthy(self, *parts):
        self.write("train.py", *parts)
        self.record()
        self.assertEqual(self.warnings(), set())


class PyTorch(FindingTest):
    python = os.environ["OPLENS_TORCH_PYTHON"]

    def test_a_healthy_loop(self):
        self.assert_healthy(TORCH, "train(60)")

    def test_one_evaluation_and_a_cache_that_fills_are_healthy(self):
        main = """
            recent = collections.deque(maxlen=12)
            def each(step):
                recent.append(torch.ones(1_000_000))
                if step == 40:
                    with torch.no_grad():
                        [net(batch) for _ in range(10)]
            train(120, each)
        """
        self.assert_healthy(TORCH, main)

    def test_python_between_two_ops(self):
        main = """
            words = [str(number) for number in range(200_000)]
            def each(step):
                batch.neg()
                lengths = {word: len(word) for word in words if "7" not in word[::-1]}
                batch.abs()
            train(30, each)
        """
        self.assert_found("python-time", "lengths =", TORCH, main)

    def test_python_in_steps_that_are_shorter_than_the_time_between_samples(self):
        main = """
            net, batch = nn.Linear(4, 4), torch.ones(4)
            def each(step):
                squares = [number * number for number in range(30_000)]
            train(2000, each)
        """
        self.assert_found("python-time", "squares =", TORCH, main)

    def test_python_in_a_library(self):
        main = """
            import copy
            settings = [{"name": str(number), "sizes": [1, 2, 3]} for number in range(8000)]
            def each(step):
                copy.deepcopy(settings)
            train(30, each)
        """
        self.assert_found("python-time", "deepcopy", TORCH, main)

    def test_python_in_a_method_written_in_c(self):
        main = """
            def each(step):
                text = "ab " * 1_500_000
                pieces = text.split()
            train(30, each)
        """
        self.assert_found("python-time", "text.split", TORCH, main)

    def test_a_collection_in_each_step(self):
        main = """
            def each(step):
                gc.collect()
            train(20, each)
        """
        self.assert_found("garbage-collection", "gc.collect", TORCH, main)

    def test_a_compilation_in_each_step(self):
        main = """
            torch._dynamo.config.cache_size_limit = 99
            scale = torch.compile(lambda x, name: x * len(name), backend="aot_eager")
            def each(step):
                scale(batch, f"step {step}")
            train(14, each)
        """
        self.assert_found("recompilation", "scale(batch", TORCH, main)
        next(self.folder.glob("out/*.oplens-light")).unlink()
        self.assertIn(("recompilation", self.line_of("scale(batch")), self.warnings())

    def test_a_checkpoint_now_and_then(self):
        main = """
            state = [torch.ones(100) for _ in range(12_000)]
            def each(step):
                if step % 12 == 11:
                    torch.save(state, "checkpoint")
            train(60, each)
        """
        self.assert_found("slow-steps", "torch.save", TORCH, main)

    def test_a_leak(self):
        main = """
            history = []
            def each(step):
                doubled = batch.repeat(8, 1)
                history.append(doubled)
            train(50, each)
        """
        self.assert_found("memory-growth", "batch.repeat", TORCH, main)

    def test_memory_that_runs_out_after_the_recording(self):
        main = """
            def each(step):
                torch.empty(2**48 if step == 15 else 1)
            train(20, each)
        """
        self.assert_found("out-of-memory", "torch.empty", TORCH, main, status=1)

    def test_memory_that_runs_out_before_the_recording(self):
        main = "train(20, lambda step: torch.empty(2**48))"
        self.assert_found("out-of-memory", "torch.empty", TORCH, main, status=1)

    def test_ops_on_single_values(self):
        main = """
            def each(step):
                total = sum(value.item() * 2 for value in batch[:24].flatten())
            train(20, each)
        """
        self.assert_found("tiny-ops", "value.item", TORCH, main)

    def test_a_slow_dataset(self):
        main = """
            class Rows(torch.utils.data.Dataset):
                def __len__(self):
                    return 9999
                def __getitem__(self, index):
                    row = batch[index % 256]
                    time.sleep(0.002)
                    return row
            train(20, batches=torch.utils.data.DataLoader(Rows(), batch_size=32))
        """
        self.assert_found("input-wait", "time.sleep", TORCH, main)


class Jax(FindingTest):
    python = os.environ["OPLENS_JAX_PYTHON"]

    def test_a_healthy_loop(self):
        self.assert_healthy(JAX, "for _ in range(60): weights = update(weights, batch)")

    def test_a_new_shape_in_each_step(self):
        main = """
            import numpy
            for step in range(16):
                inputs = numpy.ones((8 + step, 1024), "float32")
                weights = update(weights, inputs)
        """
        self.assert_found("recompilation", "= update(", JAX, main)

    def test_a_sleep(self):
        main = """
            for step in range(25):
                weights = update(weights, batch).block_until_ready()
                time.sleep(0.08)
        """
        self.assert_found("python-time", "time.sleep", JAX, main)


class Keras(FindingTest):
    python = os.environ["OPLENS_TENSORFLOW_PYTHON"]

    def test_a_healthy_fit(self):
        self.assert_healthy(KERAS, "model.fit(data, shuffle=False, verbose=0)")

    def test_a_slow_generator(self):
        main = """
            def batches():
                for _ in range(20):
                    time.sleep(0.1)
                    yield inputs, labels
            data = tf.data.Dataset.from_generator(batches, output_signature=data.element_spec)
            model.fit(data, shuffle=False, verbose=0)
        """
        self.assert_found("input-wait", "time.sleep", KERAS, main)

    def test_a_slow_callback(self):
        main = """
            class Report(keras.callbacks.Callback):
                def on_train_batch_end(self, batch, logs=None):
                    time.sleep(0.1)
            Report.async_safe = False
            model.fit(data, shuffle=False, verbose=0, callbacks=[Report()])
        """
        self.assert_found("python-time", "time.sleep", KERAS, main)
