# RUN: %python %s
from random_programs import check_pass

check_pass(["--emit=paddle-text"], lambda _, after: '"pd_op.fetch"' in after)
check_pass(["--emit=paddle-json"], lambda _, after: '"1.fetch"' in after)
check_pass(["--mlir-print-op-generic"], lambda _, after: '"func.func"' in after)
