# RUN: %python %s %root/docs
"""The IR in the docs is what the tools print.

A page's example is three code blocks: a program, a pirc-opt command, and its output.
With --update after the folder, this rewrites the outputs.
"""

import re
import shlex
import sys
from pathlib import Path

from program import transform

EXAMPLE = re.compile(
    r"(```\w*\n(?P<before>[^`]*)```\s*```sh\npirc-opt (?P<flags>[^`]*)\n```\s*```\w*\n)"
    r"(?P<after>[^`]*)```"
)


def checked(match):
    after = transform(match["before"], *shlex.split(match["flags"])).rstrip() + "\n"
    assert "--update" in sys.argv or after == match["after"], f"{match['flags']} gives:\n{after}"
    return f"{match[1]}{after}```"


documented = ""
for page in Path(sys.argv[1]).rglob("*.md"):
    text = page.read_text()
    documented += " ".join(match["flags"] for match in EXAMPLE.finditer(text))
    if (updated := EXAMPLE.sub(checked, text)) != text:
        page.write_text(updated)

passes = set(re.findall(r"^ +(--(?:pd|phi)-[\w-]+)", transform("", "--help"), re.M))
assert len(passes) > 5
assert not (missing := [flag for flag in passes if flag not in documented]), missing
