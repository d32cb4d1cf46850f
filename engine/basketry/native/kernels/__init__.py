"""What kernels of any subject use: memory, hashing, filtering and sorting."""
