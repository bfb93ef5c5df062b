"""From a PyMC margin and a value to both log tail probabilities, and back."""
