"""Runs one file of op tests in one of the GPU's modes.  usage: numeric.py MODULE MODE-NUMBER"""

import importlib
import sys

from cases import CASES, CUDA_MODES, faults_in


def faults_of(cases):
    """A run that fails says nothing of its other cases, so those run again."""
    try:
        return list(faults_in(mode, cases))
    except AssertionError as error:
        ops = sorted({each.op for each in cases})
        if len(ops) == 1:
            return [f"{ops[0]} [{mode.name}]: {error}"]
        return [fault for op in ops for fault in faults_of([x for x in cases if x.op == op])]


importlib.import_module(sys.argv[1])
mode = CUDA_MODES[int(sys.argv[2])]
sys.exit("\n".join(faults_of(CASES)) or 0)
