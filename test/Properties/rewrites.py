# RUN: %python %s
from random_programs import LayerGenerator, check_pass

check_pass(
    ["--pd-decompose"], lambda before, after: after.count("set_value(") < before.count("set_value(")
)
check_pass(
    ["--pd-simplify"], lambda before, after: after.count("assign(") < before.count("assign(")
)
check_pass(["--pd-fuse"], lambda _, after: "pd_op.fusion" in after)
check_pass(
    ["--pd-infer-types", "--pd-fuse", "--pd-channels-last"],
    lambda _, after: "pd_op.fused_conv2d" in after and "pd_op.fusion" in after,
    run_flags=(),
    kind=LayerGenerator,
)
check_pass(["--pd-fuse-elementwise"], lambda _, after: "pd_op.fusion" in after)
check_pass(["--pd-channels-last"], lambda _, after: "NHWC" in after)
