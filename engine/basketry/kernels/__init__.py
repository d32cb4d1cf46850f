"""The code that numba compiles, with the records it works on. See `basketry.native`."""
