"""The PyMC classes: copulas, `Joint`, priors and their transforms."""
