"""From files and iterables to token ids."""
