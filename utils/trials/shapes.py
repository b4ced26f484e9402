"""Many runs over many shapes: memory must grow by less than 2% after the first thousand."""

import argparse
import itertools

import numpy as np
import pirc
from process import conclude, megabytes

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("sizes", help="FROM:TO:STEP or a size, for each axis: 1:2,3,48,40:1039")
parser.add_argument("--runs", type=int, default=10_000)
args = parser.parse_args()

ranges = [[int(n) for n in size.split(":")] for size in args.sizes.split(",")]
shapes = list(itertools.product(*(range(r[0], r[:2][-1] + 1, *r[2:]) for r in ranges)))
rng = np.random.default_rng(0)
order = np.concatenate([rng.permutation(len(shapes)) for _ in range(args.runs // len(shapes) + 1)])
pixels = rng.standard_normal(np.prod(shapes[-1]), "float32")
model = pirc.load(args.model)
peaks = []
for part in np.split(order[: args.runs], [args.runs // 10]):
    for shape in (shapes[index] for index in part):
        model.run({model.inputs[0].name: pixels[: np.prod(shape)].reshape(shape)})
    peaks.append(megabytes("VmHWM"))
growth = peaks[1] / peaks[0] - 1
finding = (
    f"{args.runs} runs over {len(shapes)} shapes: the peak grew {growth:.2%} from {peaks[0]:.0f} MB"
)
conclude((finding, growth < 0.02))
