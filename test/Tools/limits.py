# UNSUPPORTED: sanitizers
# RUN: %python %s
"""A program at a limit runs, and one past it is refused, within 2 GB and a minute of CPU time."""

import resource
import subprocess

ONE = "tensor<1xf32>"
FULL = f'"pd_op.full" () {{shape:[1],value:1,dtype:float32}} : () -> {ONE}\n'


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def check(text, cause=None, *flags):
    done = subprocess.run(
        ["pirc-run", "-", "--threads=1", *flags],
        input=text,
        capture_output=True,
        text=True,
        preexec_fn=cap,
        check=False,
    )
    assert done.returncode == bool(cause), (cause, done.returncode, done.stderr[:2000])
    assert not cause or (cause in done.stderr and "<stdin>" in done.stderr), done.stderr[:2000]


def function(body, result="", type=""):
    end = f"return {result} : {type}" if result else "return"
    return f"func.func @main() -> ({type}) {{\n{body}\n{end}\n}}"


def mlir_regions(depth):
    close = "pd_op.yield\n} else {\npd_op.yield\n}\n"
    opening = "%c = pd_op.constant dense<true> : tensor<i1>\n"
    return function(opening + "pd_op.if %c : tensor<i1> {\n" * depth + close * depth)


def paddle_regions(depth):
    return f"(%0) = {FULL}" + '() = "pd_op.if" (%0) {} -> {\n' * depth + "}\n" * depth


def json_regions(depth):
    region = '{"blocks":[{"ops":[]}]}'
    for _ in range(depth):
        branch = f'{{"#":"1.if","I":[{{"%":1}}],"regions":[{region}]}}'
        region = f'{{"blocks":[{{"ops":[{branch}]}}]}}'
    flag = '{"#":"1.data","A":[{"N":"name","AT":{"#":"0.a_str","D":"x"}}],'
    flag += '"O":[{"%":1,"TT":{"#":"0.t_dtensor","D":[{"#":"0.t_bool"},[1]]}}]},'
    region = region.replace('"ops":[', f'"ops":[{flag}', 1)
    return f'{{"base_code":{{"magic":"pir","version":4}},"program":{{"regions":[{region}]}}}}'


for regions in (mlir_regions, paddle_regions, json_regions):
    check(regions(64), None, "--random-inputs")
    check(regions(65), "more than 64 deep")
DEEP = 1_000_000
check(mlir_regions(DEEP // 10), "brackets nest more than 512 deep in line")
check(f"module attributes {{a.b = {'[' * DEEP}", "brackets nest more than 512 deep in line 1")
check(function(f'%0 = pd_op.parameter "w" : {"tuple<" * DEEP}'), "512 deep in line 2")
check(f'{{"a":\n{"[" * DEEP}{"]" * DEEP}}}', "brackets nest more than 512 deep in line 2")
check(f'() = "a" () {{b:{"[" * DEEP}', "more than 64 deep")

check(f"(%0) = {FULL.replace('[1]', str([1] * 9))}")
check(f"(%0) = {FULL.replace('[1]', str([1] * 10))}", "at most 9 axes")
check(f"(%0) = {FULL.replace('[1]', str([2**32] * 2))}", "too many elements")

check("() = a () ->\n" * 1_000_001, "it has 1000001 ops, and the limit is 1000000")
flags = "".join(f"%{i} = pd_op.constant dense<true> : tensor<i1>\n" for i in range(1_000_000))
check(function(flags), "past the limit of 1000000 ops")
# Each use of a list stands for all of its members.
uses = "".join(f'(%s{i}) = "pd_op.add_n" (%1) {{}} -> {ONE}\n' for i in range(20_000))
combine = f'(%1) = "builtin.combine" ({", ".join(["%0"] * 20_000)}) {{}} -> vec[]\n'
check(f"(%0) = {FULL}{combine}{uses}", "past the limit of 10000000 operands")

LARGE = "tensor<300000000xf32>"
splats = "".join(f"%{i} = pd_op.constant dense<{i}.0> : {LARGE}\n" for i in range(2))
check(function(splats, "%0, %1", f"{LARGE}, {LARGE}"), "constants of one repeated element")
check(f"(%0) = {FULL.replace('[1]', str([2**40]))}", "would pass the memory limit")

# The sizes of these temporaries add up to 2⁶⁴ bytes, which is 0 in a size_t.
LARGEST = FULL.replace("[1]", str([2**48])).replace("float32", "float64")
parts = "".join(f"(%{i}) = {LARGEST}" for i in range(8191))
parts += f'(%l) = "builtin.combine" ({", ".join(f"%{i}" for i in range(8191))}) {{}} -> vec[]\n'
parts += f'(%s) = "pd_op.add_n" (%l) {{}} -> {ONE}\n(%m) = "pd_op.mean_all" (%s) {{}} -> {ONE}'
check(parts, "would pass the memory limit", "-O0")

# Folding stops, and leaves the rest to the run and its memory limit: of a constant that doubles
# 40 times, and of 4 GB of small ones.
doubles = "".join(
    f'(%l{i}) = "builtin.combine" (%{i}, %{i}) {{}} -> vec[]\n'
    f'(%{i + 1}) = "pd_op.concat" (%l{i}) {{axis:0}} -> {ONE}\n'
    for i in range(40)
)
check(f"(%0) = {FULL}{doubles}", "would pass the memory limit")
MEGABYTE = FULL.replace("[1]", str([2**18]))
many = "".join(f"(%{i}) = {MEGABYTE.replace('value:1', f'value:{i}')}" for i in range(4000))
check(many, "would pass the memory limit", "--memory-limit=100")

# Nor is a pool of 10¹¹ additions folded. The vast output then ends the run before it starts.
window = 'kernel_size:[1025,1025],strides:[1,1],paddings:[512,512],pooling_type:"avg"'
pool = f'(%1) = "pd_op.pool2d" (%0) {{{window}}} -> {ONE}\n'
image, vast = (FULL.replace("[1]", str(shape)) for shape in ([1, 1, 512, 512], [2**40]))
check(f"(%0) = {image}{pool}(%2) = {vast}", "would pass the memory limit")
