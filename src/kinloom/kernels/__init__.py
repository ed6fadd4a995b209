"""JIT options and the building blocks that kernels share."""
