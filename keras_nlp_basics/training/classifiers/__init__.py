"""Classifiers: `plan` reads the records, `search` chooses features, `encoding` applies them, and `job` trains."""
