# RUN: %python %s
import itertools
from functools import partial

import numpy as np

from cases import case, main, randn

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
case("fft_r2c", [randn(4, 1)], np.fft.rfft, axes=[1])
for name in ("real", "imag", "abs"):
    case(name, [z], getattr(np, name))
case("complex", [x, randn(12)], lambda real, imag: real + 1j * imag)

main(__name__)
