"""The HTML report: one page that needs no network, made from the tables that it is handed."""
