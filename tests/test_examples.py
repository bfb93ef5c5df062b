"""Every example in the README, the manual and the docstrings runs."""

import doctest
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest

import pymc_copula_pc as cp

ROOT = Path(__file__).parents[1]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if blocks(page)]
DOCUMENTED = [name for name in cp.__all__ if ">>>" in (getattr(cp, name).__doc__ or "")]


@pytest.mark.example
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_runs_as_one_script(page):
    namespace = {"__name__": "__main__"}
    for number, block in enumerate(blocks(page), 1):
        exec(compile(block, f"{page.name}, example {number}", "exec"), namespace)
        plt.close("all")


@pytest.mark.example
@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_docstring_shows_what_happens(name):
    names = {"cp": cp, "np": np, "pd": pd, "pm": pm}
    example = doctest.DocTestParser().get_doctest(getattr(cp, name).__doc__, names, name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
    plt.close("all")


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^::: pymc_copula_pc\.(\w+)", reference, re.M)) == sorted(cp.__all__)
