# UNSUPPORTED: sanitizers
# RUN: %python %s
"""What a model holds, and for how long."""

import gc
import re
import resource
import subprocess
import sys
import threading
import unittest
import weakref
from pathlib import Path
from unittest import mock

import numpy as np
import pirc
from pirc import inference

SHAPES = Path(__file__).resolve().parents[2] / "docs/examples/shapes"
# For 4096 elements, the outer sum takes 64 MB.
OUTER = b"""func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %axis = pd_op.constant dense<1> : tensor<1xi64>
  %0 = pd_op.unsqueeze(%x, %axis) : (tensor<?xf32>, tensor<1xi64>) -> tensor<?x1xf32>
  %1 = pd_op.add(%0, %x) : (tensor<?x1xf32>, tensor<?xf32>) -> tensor<?x?xf32>
  %2 = pd_op.matmul(%1, %x) : (tensor<?x?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %2 : tensor<?xf32>
}"""
LARGE, SMALL = np.ones(4096, "float32"), np.ones(8, "float32")
ENDLESS = (Path(__file__).parent / "../Inputs/endless.mlir").read_bytes()
DAEMONS = f"""
import threading, time, numpy as np, pirc
model, endless = pirc.load({str(SHAPES)!r}), pirc.loads({ENDLESS!r})
image = np.ones((1, 1, 32, 32), "float32")
def repeat(work, started):
    while True:
        started.set()
        work()
for work in (
    lambda: model.run(image),
    lambda: model.run(image, timeout=60),
    lambda: endless.run(np.True_),
    lambda: pirc.load({str(SHAPES)!r}),
):
    threading.Thread(target=repeat, args=(work, started := threading.Event()), daemon=True).start()
    started.wait()
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)
# This lets the threads ask for the lock while the interpreter ends.
time.slow = Slow()
"""


def megabytes():
    return int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def run_small(runner, count=200):
    for _ in range(count):
        np.testing.assert_array_equal(runner.run(SMALL)["fetch_name_0"], 16)


class Lifetime(unittest.TestCase):
    def test_del_frees_at_once(self):
        gc.disable()
        self.addCleanup(gc.enable)
        before, model = megabytes(), pirc.loads(OUTER)
        self.assertRaises(pirc.Error, model.run, LARGE, timeout=1e-9)
        model.run(LARGE)
        self.assertGreater(megabytes(), before + 60)
        predictor = inference.create_predictor(inference.Config(str(SHAPES)))
        predictor.run([np.ones((1, 1, 32, 32), "float32")])
        references = [weakref.ref(x) for x in (model, *predictor._model._models.values())]
        del model, predictor
        self.assertEqual([x() for x in references], [None, None])
        self.assertLess(megabytes(), before + 20)

    def test_memory_shrinks(self):
        model = pirc.loads(OUTER)
        for runner in (model, model.session()):
            before = megabytes()
            runner.run(LARGE)
            self.assertGreater(megabytes(), before + 60)
            run_small(runner)
            self.assertLess(megabytes(), before + 20)

    def test_idle_sessions_go(self):
        model, meeting, current = pirc.loads(OUTER), threading.Barrier(3), threading.current_thread

        def meet():
            """A run asks this once it has its session, so each thread gets another."""
            meeting.wait()
            return current()

        before = megabytes()
        threads = [threading.Thread(target=model.run, args=(LARGE,)) for _ in range(3)]
        with mock.patch("pirc._model.threading", wraps=threading, current_thread=meet):
            for step in (threading.Thread.start, threading.Thread.join):
                for thread in threads:
                    step(thread)
        self.assertGreater(megabytes(), before + 180)
        run_small(model)
        self.assertLess(megabytes(), before + 20)

    def test_a_mixed_load_keeps_its_memory(self):
        model = pirc.loads(OUTER, threads=1)
        for runner in (model, model.session()):
            faults = []
            for _ in range(5):
                start = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
                runner.run(LARGE)
                faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - start)
                run_small(runner, 100)
            self.assertLess(max(faults[2:]), faults[0] / 2)

    def test_daemon_threads_let_python_end(self):
        done = subprocess.run([sys.executable, "-c", DAEMONS], capture_output=True, check=False)
        self.assertEqual((done.returncode, done.stderr), (0, b""))

    def test_no_success_after_the_deadline(self):
        # It has no kernel, before which the deadline would be checked.
        model = pirc.loads(
            b"func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> { return %x : tensor<?xf32> }"
        )
        self.assertRaisesRegex(pirc.Error, "deadline", model.run, LARGE, timeout=1e-9)
        session = model.session()
        with session._lock:
            self.assertRaisesRegex(pirc.Error, "deadline", session.run, SMALL, timeout=0.01)
        session.run(SMALL, timeout=600)


unittest.main()
