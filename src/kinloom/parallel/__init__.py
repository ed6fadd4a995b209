"""MPI start-up, the task farm, the all-to-all exchange and threads."""
