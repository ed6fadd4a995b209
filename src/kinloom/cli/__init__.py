"""One module per subcommand; the only place that prints errors and exits."""
