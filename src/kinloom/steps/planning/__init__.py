"""`kinloom plan`: what the next run would do, how long it would take and what it would write."""
