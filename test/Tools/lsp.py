# RUN: %python %s
"""The language server knows pirc's ops, and their rules."""

import json
import re
import subprocess

TEXT = """func.func @main(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %0 = pd_op.matmul(%x, %x) {FLAG} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}"""


def opening(name, flag):
    text = TEXT.replace("FLAG", flag)
    document = {"uri": f"file:///{name}.mlir", "languageId": "mlir", "version": 1, "text": text}
    return {"method": "textDocument/didOpen", "params": {"textDocument": document}}


place = {"textDocument": {"uri": "file:///good.mlir"}, "position": {"line": 1, "character": 14}}
requests = [
    {"id": 0, "method": "initialize", "params": {"capabilities": {}}},
    opening("good", "transpose_y = true"),
    opening("bad", ""),
    {"id": 1, "method": "textDocument/hover", "params": place},
    {"id": 2, "method": "shutdown"},
    {"method": "exit"},
]
bodies = [json.dumps({"jsonrpc": "2.0", **request}) for request in requests]
stream = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
done = subprocess.run(["pirc-lsp-server"], input=stream.encode(), capture_output=True, check=True)
_, good, bad, hover, _ = map(json.loads, re.split(rb"Content-Length: \d+\s+", done.stdout)[1:])

assert good["params"]["diagnostics"] == []
[error] = bad["params"]["diagnostics"]
assert error["range"]["start"]["line"] == 1
assert "'pd_op.matmul' op contracted sizes differ" in error["message"], error
assert "pd_op.matmul" in hover["result"]["contents"]["value"]
