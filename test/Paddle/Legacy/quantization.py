# RUN: %python %s
import numpy as np

from cases import ints, randn
from legacy_cases import UNREAD, Weight, case, floats, main

x, filters = randn(2, 3, 4), randn(3, 2, 2, 2)


def levels(x, scale, bits=8, round_type=1):
    """Type 0 rounds ties to even, and has one more level below. Type 1 rounds them outwards."""
    most = 2 ** (bits - 1) - 1
    scaled = x / scale * most
    if round_type == 0:
        return scaled.round().clip(-most - 1, most)
    return np.trunc(scaled + np.copysign(0.5, scaled)).clip(-most, most)


def peaks(x, axis):
    return abs(x).max(tuple(set(range(x.ndim)) - {axis}), keepdims=True)


TIES = floats(-1.5, -1, -0.5, -0.25, 0, 0.5, 0.75, 1.5)
ROUNDINGS = [(x, {}), (x, {"round_type": 0}), (x, {"bit_length": 4, "round_type": 1})]
ROUNDINGS += [(TIES, {"bit_length": 2, **own}) for own in ({}, {"round_type": 0})]
for source, attrs in ROUNDINGS:
    bits = attrs.get("bit_length", 8)
    most, rounding = 2 ** (bits - 1) - 1, attrs.get("round_type", 1)
    given = {"X": source, "InScale": Weight(floats(1)), "is_test": True, **attrs}
    want = levels(source, 1, bits, rounding)
    case("fake_quantize_moving_average_abs_max", {"Out": want, "OutScale": UNREAD}, **given)
    case("fake_quantize_range_abs_max", {"Out": want, "OutScale": UNREAD}, **given)
    want = {"Out": want / most, "OutScale": UNREAD}
    case("fake_quantize_dequantize_moving_average_abs_max", want, **given)

    peak = floats(abs(source).max())
    want = levels(source, peak, bits, rounding)
    case("fake_quantize_abs_max", {"Out": want, "OutScale": peak}, X=source, **attrs)
    want = {"Out": want * peak / most, "OutScale": peak}
    case("fake_quantize_dequantize_abs_max", want, X=source, **attrs)

    # This op's default is the other rounding.
    want = {"Y": levels(source, 1, bits, attrs.get("round_type", 0))}
    given = {"Scale": Weight(floats(1)), "ZeroPoint": Weight(floats(0)), "quant_axis": -1}
    case("quantize_linear", want, X=source, **given, **attrs)

want = {"Out": levels(x, 1.7) * 1.7 / 127, "OutScale": UNREAD}
state = {"InScale": Weight(floats(1.7)), "InAccum": Weight(floats(3)), "InState": Weight(floats(2))}
want |= {"OutAccum": UNREAD, "OutState": UNREAD}
case("fake_quantize_dequantize_moving_average_abs_max", want, X=x, is_test=True, **state)
case("moving_average_abs_max_scale", {"Out": x, "OutScale": UNREAD}, X=x, is_test=True)
case("fake_dequantize_max_abs", x * 1.7 / 127, X=x, Scale=floats(1.7), max_range=127.0)

whole = ints(-127, 128, 3, 2, 2, 2)
for axis, own in ((0, {}), (1, {"quant_axis": 1})):
    scales = peaks(filters, axis)
    want = {"Out": levels(filters, scales), "OutScale": scales.ravel()}
    case("fake_channel_wise_quantize_abs_max", want, X=filters, **own)
    want["Out"] = want["Out"] * scales / 127
    case("fake_channel_wise_quantize_dequantize_abs_max", want, X=filters, **own)
    want = whole * scales / 127
    case(
        "fake_channel_wise_dequantize_max_abs", want, X=whole * 1.0, Scales=[scales.ravel()], **own
    )

    given = {"Scale": Weight(scales.ravel()), "ZeroPoint": Weight(0 * scales.ravel()), **own}
    case("quantize_linear", {"Y": levels(filters, scales, round_type=0)}, X=filters, **given)
    case("dequantize_linear", {"Y": want}, X=whole * 1.0, **given)
    case("dequantize_linear", {"Y": want}, X=Weight(whole.astype("int8")), **given)

# With two scales it follows a product: the filters' for each channel, and then the input's.
scales, attrs = abs(randn(3)), {"quant_bits": [8, 4]}
want = x * scales[:, None] * 1.7 / 127 / 7
case("fake_channel_wise_dequantize_max_abs", want, X=x, Scales=[scales, floats(1.7)], **attrs)
scales, attrs = abs(randn(4)), {"quant_bits": [8, 8], "quant_axis": 1, "x_num_col_dims": 2}
want = x * scales * 1.7 / 127 / 127
case("fake_channel_wise_dequantize_max_abs", want, X=x, Scales=[scales, floats(1.7)], **attrs)

given = {"X": x, "Scale": Weight(floats(1.7)), "ZeroPoint": Weight(floats(0)), "quant_axis": -1}
case("dequantize_linear", {"Y": x * 1.7 / 127}, **given)
case("dequantize_linear", {"Y": x * 1.7 / 7}, bit_length=4, **given)
for op in ("quantize_linear", "dequantize_linear"):
    case(op, {"Y": x}, only_observer=True, **given)

main(__name__)
