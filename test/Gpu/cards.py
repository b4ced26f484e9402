# REQUIRES: cuda-toolkit
# RUN: %python %s %shared/models/*
"""The real cuDNN plans each convolution and attention for four cards, and no kernel spills.

usage: cards.py [MODEL-FOLDER...]   (beside the op tests' cases)
"""

import collections
import re
import sys
import tempfile
from pathlib import Path

import numpy as np

import cases
from device_log import CARDS, logged, with_weights
from fuzz_seeds import all_cases
from program import Program

ASKS = {"PIRC_HOST_DEVICE_CARDS": str(CARDS)}
