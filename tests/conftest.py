import matplotlib
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None)
settings.load_profile("quick")
