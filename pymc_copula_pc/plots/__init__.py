"""Matplotlib figures of priors, fits and structures."""
