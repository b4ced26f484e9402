# REQUIRES: host-device
# RUN: rm -f %t && env PIRC_HOST_DEVICE_LOG=%t %python %s
"""A run waits for the caller's streams, as DLPack says, and leaves the caller's device current."""

import os
from pathlib import Path

import numpy as np
import pirc

LOG = Path(os.environ["PIRC_HOST_DEVICE_LOG"])
X = np.arange(3, dtype="float32")
model = pirc.loads(
    b"""func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
      %0 = pd_op.square(%x) : (tensor<3xf32>) -> tensor<3xf32>
      return %0 : tensor<3xf32>
    }""",
    device="cuda",
)


def run(x, **options):
    """Returns the result, and the streams that the run followed."""
    LOG.write_text("")
    (y,) = model.run({"arg0": x}, **options).values()
    lines = LOG.read_text().splitlines()
    assert (lines[0], lines[-1]) == ("activate", "restore")
    assert lines.count("activate") == lines.count("restore")
    followed = [line for line in lines if line.startswith("follow")]
    assert followed == lines[1 : 1 + len(followed)], "work was queued first"
    return y, [int(line.split()[1]) for line in followed]


class Producer:
    """Stands for PyTorch, which orders the stream that it is given after its own."""

    def __init__(self, array):
        self.array, self.streams = array, []
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, *, stream=None, **options):
        self.streams.append(stream)
        return self.array.__dlpack__(**options)


assert run(X)[1] == []
resident, _ = run(X, keep_on_device=True)
producer = Producer(resident)
y, followed = run(producer)
np.testing.assert_array_equal(y, X**4)
assert producer.streams == followed == [1]

# A reader on a stream of its own may still be at work when the pool lends the memory again.
resident.__dlpack__(stream=0x7000)
assert run(X)[1] == [0]

LOG.write_text("")
try:
    model.run({"arg0": X[:2]})
except pirc.Error:
    lines = LOG.read_text().splitlines()
assert lines.count("activate") == lines.count("restore")
