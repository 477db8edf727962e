"""One module per command. Each loads what it needs inside its function, so help is quick."""
