"""DLPack's protocol for CUDA streams, in and out."""

from typing import Any

CUDA = 2
# As `RunOptions::stream` numbers them.
ALL_STREAMS, DEFAULT_STREAM = 0, 1


def borrow(value: Any) -> Any:
    """Its owner makes the default stream wait for the value, and a run waits for that stream."""
    return value.__dlpack__(stream=DEFAULT_STREAM)


class Readers:
    """What a run must wait for before it reuses the memory of a model's earlier outputs."""

    stream = DEFAULT_STREAM


class DeviceArray:
    """An output on the GPU. It is complete, so a reader on any stream may start at once."""

    def __init__(self, array: Any, readers: Readers) -> None:
        self._array, self._readers = array, readers

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        # The stream itself may be destroyed before the next run.
        if stream not in (None, DEFAULT_STREAM):
            self._readers.stream = ALL_STREAMS
        return self._array.__dlpack__(**options)
