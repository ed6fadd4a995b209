"""Finding damage in the store, and dropping what is no longer needed."""
