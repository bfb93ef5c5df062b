"""The cost of a gradient by the number of rows, with the data constant or in ``pm.Data``.

Run as ``python -m benchmarks.gradients [job ...]``, with the jobs of `benchmarks.peers`.
The function of PyMC's own NUTS is timed before and after ``pm.set_data``, and checked against new
constants.
"""

import sys
from collections.abc import Callable

import numpy as np
import pymc as pm

from benchmarks.peers import ours
from benchmarks.peers.in_pymc import Nutpie, build
from benchmarks.peers.jobs import JOBS, Data, Job
from benchmarks.timing import print_header, print_row, seconds_a_call, use_one_core


def arrays(data: Data) -> Data:
    return {key: data[key] for key in "uxy" if key in data}


class WithContainers:
    """Our models, with their arrays in ``pm.Data``."""

    def __getattr__(self, name: str) -> Callable[[Data], None]:
        def model(data: Data) -> None:
            getattr(ours, name)({k: pm.Data(f"{k}_data", x) for k, x in arrays(data).items()})

        return model


def gradient(model: pm.Model) -> Callable[[], tuple]:
    function = model.logp_dlogp_function(ravel_inputs=True)
    function.set_extra_values({})
    point = np.full(sum(x.size for x in model.initial_point().values()), 0.3)
    return lambda: function._pytensor_function(point)


def microseconds(job: Job, rows: int) -> list[float]:
    data = job.data(rows)
    other = job.simulate(np.random.default_rng(0), rows, **job.truth)
    model = build(WithContainers(), job, data)
    constant, live = gradient(build(ours, job, {"n": rows, **other})), gradient(model)
    seconds = [seconds_a_call(constant), seconds_a_call(live)]

    pm.set_data({f"{key}_data": x for key, x in arrays(other).items()}, model=model)
    seconds.append(seconds_a_call(live))
    for found, expected in zip(live(), constant(), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-8, err_msg="Stale after set_data")

    seconds.append(Nutpie(WithContainers(), job, data).gradient_seconds())
    return [1e6 * x for x in seconds]


def main(sizes: list[tuple[str, int]]) -> None:
    use_one_core()
    print_header(
        "Microseconds for the log density and its gradient, with the call from Python.",
        *["Job", "Rows", "Constants", "pm.Data", "pm.Data, replaced after compiling"],
        "pm.Data, nutpie",
    )
    for name, rows in sizes:
        print_row(JOBS[name].title, f"{rows:,}", *microseconds(JOBS[name], rows))


if __name__ == "__main__":
    default = [("gaussian", 1000), ("gaussian", 100_000), ("gaussian", 10**6), ("frank", 100_000)]
    main([(name, rows) for name in sys.argv[1:] for rows in (1000, 100_000)] or default)
