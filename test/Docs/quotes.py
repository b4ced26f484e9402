# RUN: %python %s %root
"""Code that the docs quote is the code that is built and tested.

In a code block after `<!-- from PATH -->`, each paragraph must be in that file.
"""

import re
import sys
from pathlib import Path

QUOTE = re.compile(r"<!-- from (\S+) -->\n```\w*\n(.*?)\n```", re.S)

root = Path(sys.argv[1])
quotes = [(page, *q) for page in root.glob("docs/**/*.md") for q in QUOTE.findall(page.read_text())]
assert quotes
for page, path, code in quotes:
    source = (root / path).read_text()
    for paragraph in code.split("\n\n"):
        assert paragraph in source, f"{page.name} quotes what {path} does not have:\n{paragraph}"
