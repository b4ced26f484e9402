# RUN: %python %s
import numpy as np

from cases import case, main, randn


def view(op, x, operands, shape, **options):
    case(op, [x, *operands], lambda x, *_: x.reshape(shape), **options)


x = randn(2, 1, 3, 4)
view("assign", x, [], x.shape)
view("assign", x > 0, [], x.shape)
view("share_data", x, [], x.shape)
view("reshape", x, [(0, -1, 2)], (2, 6, 2))
view("reshape", x, [np.array([4, 6], "int32")], (4, 6))
view("reshape", randn(1), [()], ())
view("reshape", randn(0, 4), [(2, 0, 5)], (2, 0, 5), needs_sizes=True)
view("flatten", x, [], (2, 3, 4), start_axis=1, stop_axis=2)
view("flatten", x, [], (2, 12), start_axis=-3, stop_axis=-1)
view("flatten", np.array(2.0), [], (1,), start_axis=0, stop_axis=-1)
view("squeeze", x, [(-3,)], (2, 3, 4))
view("squeeze", x, [()], (2, 3, 4))
view("squeeze", x, [(0, 1)], (2, 3, 4))
view("guarded_squeeze", x, [(0, 1)], (2, 3, 4), dropped=0b10)
view("unsqueeze", x, [(0, -1)], (1, 2, 1, 3, 4, 1))
view("unsqueeze", randn(2, 3), [(2, 1)], (2, 1, 3, 1))
view("unsqueeze", np.array(2.0), [np.array([0])], (1,))
main(__name__)
