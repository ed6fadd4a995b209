"""Reading, partitioning and traversing graphs that are spread over MPI ranks."""
