# RUN: %python %s
from random_programs import check_pass

check_pass(
    ["--pd-infer-types"],
    lambda before, after: "xi32>" in before and "xi32>" not in after,
    misdeclares=True,
)
