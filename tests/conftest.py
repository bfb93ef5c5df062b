import os

import matplotlib
from hypothesis import settings

# Debugging symbols slow the C compiler, and a stack trace for each variable slows graph building.
flags = ["gcc__cxxflags=-g0", "traceback__limit=0"]
# Workers that shared a folder would wait on PyTensor's lock for each other's C code to compile.
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    flags.append(f"compiledir_format={worker}-%(short_platform)s-%(python_version)s")
os.environ["PYTENSOR_FLAGS"] = ",".join([*flags, os.environ.get("PYTENSOR_FLAGS", "")])

matplotlib.use("Agg")
settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None)
settings.load_profile("quick")
