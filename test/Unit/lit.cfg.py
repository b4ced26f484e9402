from pathlib import Path

import lit.formats

# A suite of its own, since lit looks for these tests in the build tree.
lit_config.load_config(config, str(Path(__file__).parents[1] / "lit.cfg.py"))
config.name = "pirc-unit"
config.test_format = lit.formats.GoogleTest(".", "-tests")
config.test_source_root = config.test_exec_root = f"{config.test_exec_root}/Unit"
assert Path(config.test_exec_root, "pirc-unit-tests").exists()
