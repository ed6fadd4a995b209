"""The four clustering methods and their kernels. They take arrays and know nothing of the store."""
