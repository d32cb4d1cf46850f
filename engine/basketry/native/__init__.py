"""How kernels are written, compiled by numba and called. Knows nothing of itemsets.

numba compiles each kernel module once per machine, in a process of its own. Later runs link the
cached machine code and never import numba, which would cost more than most jobs do.
"""
