# RUN: %python %s
import itertools
from functools import partial

import numpy as np

from cases import case, ints, main, randn

x = randn(3, 7, 12)
z = x + 1j * randn(3, 7, 12)

for axes, norm in itertools.product([[2], [1], [0, 2]], ["backward", "forward", "ortho"]):
    settings, fft = {"axes": axes, "normalization": norm}, {"axes": axes, "norm": norm}
    case("fft_c2c", [z], partial(np.fft.fftn, **fft), **settings)
    case("fft_c2c", [z], partial(np.fft.ifftn, **fft), forward=False, **settings)
    case("fft_r2c", [x], partial(np.fft.rfftn, **fft), **settings)
    case("fft_r2c", [x], partial(np.fft.ifftn, **fft), forward=False, onesided=False, **settings)
    case("fft_c2r", [z], partial(np.fft.irfftn, **fft), forward=False, **settings)
case("fft_c2r", [z], partial(np.fft.hfft, n=23), axes=[2], last_dim_size=23)
# A large prime factor takes another algorithm.
long = randn(2, 134) + 1j * randn(2, 134)
case("fft_c2c", [long], np.fft.fft, axes=[1])
case("fft_c2c", [long], np.fft.ifft, axes=[1], forward=False)
for size in (2, 14, 45, 400):
    case("fft_r2c", [randn(7, size)], np.fft.rfft, axes=[1])
case("fft_r2c", [randn(4, 1)], np.fft.rfft, axes=[1])
for name in ("real", "imag", "abs"):
    case(name, [z], getattr(np, name))
case("complex", [x, randn(12)], lambda real, imag: real + 1j * imag)
case("as_real", [z], lambda z: np.stack([z.real, z.imag], -1))
case("as_complex", [randn(3, 4, 2)], lambda x: x[..., 0] + 1j * x[..., 1])
case("as_complex", [randn(2)], lambda x: x[0] + 1j * x[1])


def frame(length, hop, axis, x):
    starts = range(0, x.shape[axis] - length + 1, hop)
    return np.stack([x.take(range(start, start + length), axis) for start in starts], axis)


def overlap_add(hop, axis, x):
    if axis == -1:
        return overlap_add(hop, 0, x.T).T
    frames, length, *rest = x.shape
    signal = np.zeros([(frames - 1) * hop + length, *rest], x.dtype)
    for i, part in enumerate(x):
        signal[i * hop : i * hop + length] += part
    return signal


def stft(settings, x, window):
    frames = frame(8, 3, -1, x) * window[:, None]
    transform = np.fft.rfft if settings["onesided"] else np.fft.fft
    return transform(frames, axis=1, norm="ortho" if settings["normalized"] else None)


for axis, data in itertools.product([0, -1], [x, z, ints(-9, 9, 4, 5)]):
    for length, hop in ((3, 1), (2, 3)):
        settings = {"frame_length": length, "hop_length": hop, "axis": axis}
        case("frame", [data], partial(frame, length, hop, axis), **settings)
    for hop in (1, 3, 4):
        case("overlap_add", [data], partial(overlap_add, hop, axis), hop_length=hop, axis=axis)
for axis in (0, -1):
    case("frame", [randn(9)], partial(frame, 4, 2, axis), frame_length=4, hop_length=2, axis=axis)
for normalized, onesided in itertools.product([False, True], repeat=2):
    settings = {"n_fft": 8, "hop_length": 3, "normalized": normalized, "onesided": onesided}
    unlike = "" if onesided else "its kernel fails"
    case(
        "stft", [randn(2, 21), randn(8)], partial(stft, settings), unlike_paddle=unlike, **settings
    )

main(__name__)
