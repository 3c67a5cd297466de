"""Jobs that any language model can do."""
