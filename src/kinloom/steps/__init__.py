"""The work of the workflow's rules, which the features do not know about."""
