// Runs the portable tests under Pyodide. The argument is a folder in which the wheel and pytest are installed.
import { resolve } from "node:path";
import { loadPyodide } from "pyodide";

const pyodide = await loadPyodide();
pyodide.mountNodeFS("/packages", resolve(process.argv[2]));
pyodide.mountNodeFS("/tests", resolve(import.meta.dirname, "../tests"));
process.exitCode = pyodide.runPython(`
import sys
sys.path.insert(0, "/packages")
sys.dont_write_bytecode = True
import pytest
int(pytest.main(["--quiet", "--tb=short", "--capture=sys", "-p", "no:cacheprovider", "-p", "no:faulthandler", "/tests/portable", "/tests/pyodide"]))
`);
