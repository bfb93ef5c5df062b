"""Clocks and tables that the speed benchmarks share."""

import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits


def use_one_core() -> None:
    """Hold this process, its later threads and its children to one core, where the system can."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    threadpool_limits(1)


def timed(call: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[float, Any]:
    """The processor seconds of one call, and its result."""
    start = time.process_time()
    result = call(*args, **kwargs)
    return time.process_time() - start, result


def seconds_a_call(call: Callable[[], Any], batches: int = 3, least: float = 0.05) -> float:
    """The median over batches that last about ``least`` seconds, after one call to warm up."""
    call()
    first, _ = timed(call)
    count = int(least / max(first, 1e-6))
    if count == 0:
        return float(np.median([first, *(timed(call)[0] for _ in range(batches - 1))]))

    def batch() -> None:
        for _ in range(count):
            call()

    return float(np.median([timed(batch)[0] for _ in range(batches)])) / count


def figure(x: float) -> str:
    """Three significant digits, or more to reach the units."""
    return f"{x:,.0f}" if x >= 100 else f"{x:.3g}"


def print_row(*cells: Any) -> None:
    text = (figure(cell) if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(text), "|", flush=True)


def print_header(caption: str, *names: str) -> None:
    print(f"\n{caption}\n")
    print_row(*names)
    print_row(*["---"] * len(names))
