import struct
import sys
from pathlib import Path

data = Path(sys.argv[1]).read_bytes()
magic, _, start, size = struct.unpack_from("<IHHQ", data)
assert magic == 0xBA55ED50
at = start
while at < start + size:
    kind, _, header, payload = struct.unpack_from("<HHIQ", data, at)
    print("kind", kind, "for", *struct.unpack_from("<I", data, at + 28))
    at += header + payload
