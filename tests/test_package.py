import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_importing_loads_no_library_that_pymc_has_not():
    code = """
import sys, pymc
before = set(sys.modules)
import pymc_copula_pc
print(*set(sys.modules) - before)
"""
    added = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()
    libraries = {name.partition(".")[0] for name in added} - sys.stdlib_module_names
    assert libraries - {"numpy", "pytensor", "rich"} == {"pymc_copula_pc"}


def test_the_dependencies_are_what_the_package_imports():
    imported = set()
    for path in ROOT.glob("pymc_copula_pc/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {re.match(r"\w+", line).group() for line in project["dependencies"]}
    # These are imported only to serve a user who already has them.
    optional = {"jax", "pyvinecopulib"}
    assert imported - sys.stdlib_module_names - optional - {"pymc_copula_pc"} == declared
