"""Times one network or op in pirc and in PyTorch, and prints a row of the table.

usage: race.py [--device=cpu] NAME [BATCH [--warm-up | --widths]]

A run is timed by the host's clock, up to the moment that its result is ready. --warm-up
only fills torch.compile's cache. --widths gives each run a width of its own, with the data
on the host. On the CPU, it runs in f32, to try this script.
"""

import argparse
import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from networks import OPS, network
from session import Session
from translate import translate

from program import call

parser = argparse.ArgumentParser()
parser.add_argument("name")
parser.add_argument("batch", type=int, nargs="?")
parser.add_argument("--warm-up", action="store_true")
parser.add_argument("--widths", action="store_true")
parser.add_argument("--device", default="cuda")
args = parser.parse_args()
ON_GPU = args.device == "cuda"
RUNS = 50 if ON_GPU else 1
PLACE = [f"--device={args.device}", "--cpu-fallback=false"]
TIMED = [*PLACE, f"--benchmark={RUNS}", "--json", *["--resident"] * ON_GPU]


def torch_ms(work):
    times = []
    for _ in range(3 + RUNS):
        start = time.perf_counter()
        work()
        torch.get_device_module(args.device).synchronize()
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times[3:])


def pirc_ms(arguments, text=""):
    return json.loads(call(["pirc-run", *arguments, *TIMED], text))["median_ms"]


def graph_ms(work):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return torch_ms(graph.replay)


def best_of_torch(module, x):
    if ON_GPU:
        module, x = module.half(), x.half() if x.is_floating_point() else x
    if x.ndim == 4:
        module, x = (each.to(memory_format=torch.channels_last) for each in (module, x))
    times = {"eager": torch_ms(lambda: module(x))}
    if ON_GPU:
        times["graph"] = graph_ms(lambda: module(x))
        compiled = torch.compile(module, dynamic=False)
        try:
            times["compiled"] = torch_ms(lambda: compiled(x))
            times["compiled graph"] = graph_ms(lambda: compiled(x))
        except RuntimeError as error:
            print(f"torch.compile failed on {args.name}: {str(error)[:200]}")
    return min(times.items(), key=lambda item: item[1])


def report(work, own, peer, peer_ms, target):
    verdict = "met" if peer_ms / own >= target else "MISSED"
    cells = (
        work,
        f"{own:.3f}",
        peer,
        f"{peer_ms:.3f}",
        f"{peer_ms / own:.2f}",
        f"{target} {verdict}",
    )
    print("|", " | ".join(cells), "|")


def check(work, got, want):
    error = np.linalg.norm(got - want) / np.linalg.norm(want)
    assert error < (2e-2 if ON_GPU else 1e-4), f"{work} is off by {error:.2g} of its norm"


def race_widths(folder):
    """As a page's lines come. The peer is eager: a graph or a compilation serves one shape."""
    module, x = (each.to(args.device) for each in network(args.name, args.batch))
    translate(module, x, folder, [*x.shape[:3], None])
    widths = np.random.default_rng(0).permutation(range(160, 1281, 32 if ON_GPU else 512))
    lines = [torch.randn(*x.shape[:3], int(width)) for width in widths]
    wanted = [module(line.to(args.device)).cpu().numpy() for line in lines]
    outputs = [np.empty(each.shape, "float32") for each in wanted]
    session = Session(
        Path(shutil.which("pirc-run")).parents[1] / "lib/libpirc.so",
        folder / "model.mlir",
        weights=folder / "model.pdiparams",
        device=args.device,
        precision="f16" if ON_GPU else "f32",
    )
    dtype = torch.half if ON_GPU else torch.float
    module = module.to(dtype=dtype, memory_format=torch.channels_last)

    def own(line, out):
        session.run(line.numpy(), out)

    def peer(line, out):
        line = line.to(args.device).to(dtype=dtype, memory_format=torch.channels_last)
        torch.from_numpy(out).copy_(module(line).float())

    def mean_ms(work):
        start = time.perf_counter()
        for line, out in zip(lines, outputs, strict=True):
            work(line, out)
        return (time.perf_counter() - start) * 1e3 / len(lines)

    # The first call of either opens its libraries.
    for work in (own, peer):
        work(x.cpu(), np.empty(module(x.to(dtype)).shape, "float32"))
    for kind in ("new", "known"):
        work = f"{args.name}, batch {args.batch}, {len(lines)} {kind} widths"
        peer_ms, own_ms = mean_ms(peer), mean_ms(own)
        for got, want in zip(outputs, wanted, strict=True):
            check(work, got, want)
        report(work, own_ms, "eager", peer_ms, 1)


def race_network(folder):
    module, x = (each.to(args.device) for each in network(args.name, args.batch))
    if args.warm_up:
        best_of_torch(module, x)
        return
    want = translate(module, x, folder)
    model = [f"{folder}/model.mlir", f"--weights={folder}/model.pdiparams"]
    model += [f"--input=arg0={folder}/x.npy", *["--precision=f16"] * ON_GPU]
    work = f"{args.name}, batch {args.batch}"
    for cache in ("empty", "filled"):
        start = time.perf_counter()
        call(
            ["pirc-run", *model, *PLACE, f"--output-dir={folder}"], "", [("PIRC_CACHE_DIR", folder)]
        )
        if args.batch == 1:
            report(
                f"{work}: first result, cache {cache}", time.perf_counter() - start, "seconds", 2, 1
            )
    check(work, np.load(folder / "fetch_name_0.npy"), want)
    report(work, pirc_ms(model), *best_of_torch(module, x), 1.2 if args.batch == 1 else 1)


def race_op(folder):
    op, generator = OPS[args.name], torch.Generator().manual_seed(0)
    x = torch.randint(1000, op.shape, generator=generator, dtype=torch.int16)
    x = x.long() if op.element == "i64" else x.half() / 1000
    np.save(folder / "x.npy", x.numpy())
    text = f"""
        !x = tensor<{"x".join(map(str, op.shape))}x{op.element}>
        !r = tensor<?xf32>
        func.func @main({", ".join(f"%x{i}: !x" for i in range(op.inputs))}) -> !r
            attributes {{pd_op.declared_types}} {{
          {op.text}
          return %r#0 : !r
        }}"""
    own = pirc_ms(["-", *(f"--input=arg{i}={folder}/x.npy" for i in range(op.inputs))], text)
    x = x.to(args.device)
    if op.peer:
        report(args.name, own, "eager", torch_ms(lambda: op.peer(x)), 1)
    else:
        copy = torch.empty_like(x)
        report(args.name, own, "a copy", torch_ms(lambda: copy.copy_(x)) * op.traffic / 2, 0.85)


with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
    (race_widths if args.widths else race_network if args.batch else race_op)(Path(scratch))
