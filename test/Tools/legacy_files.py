# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %example
"""How the files of Paddle 1 and 2 models are found, and what is said of bad or mistaken ones."""

import gzip
import pickle
import random
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pirc

from cases import randn
from legacy import Program, encode, record, stored

x, w, b = map(stored, (randn(2, 3), randn(3, 4), randn(4)))


def dense(bias_name="b", **attrs):
    p = Program()
    given = p.feed([-1, 3])
    p.weight(randn(5), "a_that_nothing_reads")
    product = p.op("mul", p.var([-1, 4]), X=given, Y=p.weight(w, "w"), **attrs)
    p.fetch(p.op("elementwise_add", X=product, Y=p.weight(b, bias_name), axis=1))
    return p


def runs(model):
    model = model if isinstance(model, pirc.Model) else pirc.load(model)
    (got,) = model.run({model.inputs[0].name: x}).values()
    np.testing.assert_allclose(got, x.astype(float) @ w + b, atol=1e-6)


def tool(*command, **options):
    return subprocess.run(command, capture_output=True, check=True, **options).stdout


def refused(path, *phrases, flags=()):
    command = ["pirc-run", path, "--random-inputs", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1, (path, done)
    assert all(phrase in done.stderr for phrase in (str(path), *phrases)), (phrases, done.stderr)


def saved(name, program, *files):
    program.save(Path(name), *files)
    return Path(name)


# A model is named by its folder, by either file, or by their prefix.
two = saved("two", dense(), "m.pdmodel", "m.pdiparams")
(two / "config.json").write_text("{}")
for path in (two, two / "m", two / "m.pdmodel", two / "m.pdiparams"):
    runs(path)
one = saved("one", dense(), "__model__", "__params__")
for path in (one, one / "__model__", one / "__params__"):
    runs(path)
runs(pirc.loads((one / "__model__").read_bytes(), (one / "__params__").read_bytes()))
apart = saved("apart", dense("layer/b"), "model", "")
runs(apart)
runs(pickle.loads(pickle.dumps(pirc.load(apart))))

# It prints as pd_op, and can be upgraded.
text = tool("pirc-opt", two)
assert b"pd_op.matmul" in text
runs(pirc.loads(text, (two / "m.pdiparams").read_bytes()))
Path("new").mkdir()
tool("pirc-opt", apart, "--emit=paddle-json", "-o", "new/inference.json")
runs("new")

# A tensor's file may be a link only to where the program is, or to where its link leads.
Path("secret").write_bytes(record(b))
for number, name in enumerate(["../secret", "layer/../../secret", str(Path("secret").resolve())]):
    folder = saved(f"escape{number}", dense("b"), "__model__", "")
    (folder / "layer").mkdir()
    (folder / "__model__").write_bytes(dense(name).encode())
    refused(folder, f"its weight '{name}' would be outside the model's folder")
linked = saved("linked", dense(), "__model__", "")
Path("cache").mkdir()
for file in linked.iterdir():
    ("cache" / Path(file.name)).symlink_to(file.resolve())
runs("cache")
(linked / "b").unlink()
refused(linked, "linked/b does not exist")
(linked / "b").symlink_to("../secret")
refused(linked, "would be outside the model's folder")
(apart / "w").write_bytes(record(w) * 2)
refused(apart, "apart/w: it holds 2 tensors, not one")

# Weights.
(one / "__params__").write_bytes(record(b) + record(w))
refused(one, "it holds 2 tensors, but the program has 3 parameters")
(one / "__params__").write_bytes(record(b) + record(b) + record(w[:2]))
refused(one, "for 'w'", "another model's weights")
(one / "__params__").write_bytes(record(w) + record(b) + record(w))
runs(one)
(one / "__params__").unlink()
refused(one, "one/__params__ does not exist")
assert b"pd_op.matmul" in tool("pirc-run", one, "--info")

# What is not supported is refused by name.
p = dense()
p.op("sequence_pool", X=p.op("my_custom_op", X=p.feeds[0]))
refused(saved("lod", p), "unsupported ops: legacy.my_custom_op, legacy.sequence_pool")
assert b"legacy.sequence_pool" in tool("pirc-run", "lod", "--info")
refused(saved("fused", dense(fuse_relu=True)), "'mul' op for 'tmp_3'", "'fuse_relu'")
runs(saved("unfused", dense(fuse_relu=False, use_mkldnn=True, X0_threshold=1.5)))
p = Program()
p.fetch(p.op("relu", X=p.feed([2]), Residual=p.feeds[0]))
refused(saved("slot", p), "has the input 'Residual'")
p = Program()
p.fetch(p.op("relu", X=p.var(name="unset")))
refused(saved("unset", p), "reads 'unset', which nothing has set")
p = Program()
p.op("relu", X=p.feed([2]))
refused(saved("trainer", p), "has no fetch op")


def nest(p, flag, depth):
    with p.inside("conditional_block", flag):
        return nest(p, flag, depth - 1) if depth > 1 else p.op("assign", p.feeds[1], X=p.fill(1))


for depth in (64, 65):
    p = Program()
    flag, _ = p.feed([1], "bool"), p.feed([1], "int64")
    p.fetch(nest(p, flag, depth))
    saved(f"deep{depth}", p)
tool("pirc-run", "deep64", "--random-inputs")
refused("deep65", "nest more than 64 deep")
p = Program()
flag = p.feed([1], "bool")
p.append("while", {"Condition": flag}, {}, {"sub_block": p.block})
refused(saved("cycle", p), "damaged", "cannot have block 0")

# Damage gives a result or an error that names the file.
whole, file, rng = dense().encode(), two / "m.pdmodel", random.Random(0)
file.write_bytes(whole[:100])
refused(file, "damaged Paddle 1 or 2 program", "truncated")
file.write_bytes(rng.randbytes(1000))
refused(file, "may be encrypted")
outcomes = set()
for _ in range(300):
    at = rng.randrange(len(whole))
    file.write_bytes(whole[:at] + rng.randbytes(1) + whole[at + rng.choice([1, 1, 1, 9]) :])
    try:
        outcomes.add(type(pirc.load(file, threads=1)))
    except pirc.Error as error:
        assert "two/m.pd" in str(error), error
        outcomes.add(pirc.Error)
assert outcomes == {pirc.Model, pirc.Error}

# Files that are mistaken for models, with and without their usual names.
example = Path(sys.argv[1])
with tarfile.open("m.tar", "w") as archive:
    archive.add(example / "inference.json", "inference.json")
with zipfile.ZipFile("m.zip", "w") as archive:
    archive.write(example / "inference.json", "inference.json")
Path("m.tar.gz").write_bytes(gzip.compress(Path("m.tar").read_bytes()))
Path("m.onnx").write_bytes(encode(1, 8) + encode(2, "exporter") + encode(7, bytes(40)))
Path("m.pdparams").write_bytes(pickle.dumps({"w": w}, protocol=4))
for name, *phrases in [
    ("m.tar", "a tar archive", "tar -xf"),
    ("m.zip", "a zip archive", "unzip"),
    ("m.tar.gz", "a compressed archive", "unpack"),
    ("m.onnx", "an ONNX model"),
    ("m.pdparams", "a training checkpoint", "paddle.jit.save"),
]:
    refused(name, *phrases)
    refused(shutil.copy(name, "download"), *phrases)
    (folder := Path(f"with-{name}-only")).mkdir()
    shutil.copy(name, folder)
    refused(folder, f"{folder}/{name} is {phrases[0]}")
refused("m.pdparams", "a training checkpoint", flags=["--weights=m.pdparams"])
Path("inference.yml").write_text("Global:\n  model_name: m\n")
refused("inference.yml", "a YAML file of settings", "name the folder")
refused("secret", "it holds only weights")
Path("noise").write_bytes(b"\x01\x02" + b"[" * 1000)
refused("noise", "it is binary, and in no format that pirc reads")
refused(shutil.copy("secret", "lone.pdiparams"), "neither lone.json nor lone.pdmodel exists")
saved("outer/inner", dense())
Path("outer/config.json").write_text("{}")
refused("outer", "one level down; name outer/inner")
saved("outer/second", dense())
refused("outer", "name one of outer/inner, outer/second")
