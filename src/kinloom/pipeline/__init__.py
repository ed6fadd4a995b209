"""What the workflow runs: planning, estimates, and in `jobs` the work of each rule."""
