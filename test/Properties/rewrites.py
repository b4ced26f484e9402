# RUN: %python %s
from random_programs import check_pass

check_pass(
    ["--pd-decompose"], lambda before, after: after.count("set_value(") < before.count("set_value(")
)
check_pass(
    ["--pd-simplify"], lambda before, after: after.count("assign(") < before.count("assign(")
)
check_pass(["--pd-fuse"], lambda _, after: "pd_op.fused_" in after)
check_pass(["--pd-fuse-elementwise"], lambda _, after: "pd_op.fused_elementwise" in after)
check_pass(["--pd-channels-last"], lambda _, after: "NHWC" in after)
