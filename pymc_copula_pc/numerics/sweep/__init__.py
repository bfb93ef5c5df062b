"""Long elementwise formulas on the Numba back end, without compiling each one.

Numba takes seconds over a copula's gradient, and then calls ``exp`` and ``log`` one row at a time.
Here the formula becomes a list of instructions. One function, which is compiled once and cached,
applies each instruction to a block of rows with the processor's vector unit.
"""
