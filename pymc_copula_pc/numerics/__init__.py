"""Special functions, log-space arithmetic and root finding. Knows nothing of copulas."""
