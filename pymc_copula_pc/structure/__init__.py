"""Junction trees, vines and their learning from data. Knows nothing of PyMC."""
