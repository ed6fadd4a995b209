"""`results/report.html`: one page, made from `results/` and `logs/`, that needs no network."""
