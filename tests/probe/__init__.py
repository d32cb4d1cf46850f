"""Kernels that only the tests use."""
