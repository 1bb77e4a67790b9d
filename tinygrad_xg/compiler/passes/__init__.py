"""From the IR to kernels: fusion, their order, tiles, memory layouts and loops."""
