"""Print the paper's Tables 1 to 5 in Markdown, and save its figures."""

import argparse
import time
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.progress import track

from benchmarks.paper_study.figures import save_figures
from benchmarks.paper_study.simulation import (
    Design,
    frank_design,
    gaussian_design,
    simulate,
    tables,
)


def run(design: Design, replicates: int, seed: int) -> pd.DataFrame:
    total = len(design.sizes) * len(design.truths) * len(design.priors)
    cells = simulate(design, replicates, seed)
    shown = track(cells, design.family.__name__, total, console=Console(stderr=True))
    return pd.concat(shown, ignore_index=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.paper_study", description=__doc__)
    parser.add_argument("--replicates", type=int, default=1000, help="the paper has 200")
    parser.add_argument("--figures", type=Path, default=Path("build/paper-study"))
    options = parser.parse_args()
    if options.replicates < 2:
        parser.error("a Monte Carlo error needs at least 2 replicates")

    start, design = time.perf_counter(), gaussian_design()
    gaussian = run(design, options.replicates, seed=1)
    frank = run(frank_design(), options.replicates, seed=2)
    save_figures(design, gaussian, options.figures)
    print(tables(gaussian, frank))
    print(
        f"\n{options.replicates} replicates a cell. Monte Carlo standard errors are in brackets, "
        f"in units of the last digit. Figures are in {options.figures}. "
        f"It took {time.perf_counter() - start:.0f} s."
    )


if __name__ == "__main__":
    main()
