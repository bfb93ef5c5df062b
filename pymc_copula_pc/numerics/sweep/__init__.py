"""Long elementwise formulas on the Numba back end, as vectorised machine code.

Numba takes seconds over a copula's gradient, and then calls ``exp`` and ``log`` one row at a time.
Here the formula goes straight to LLVM, Numba's own compiler, as arithmetic on several rows at once.
"""
