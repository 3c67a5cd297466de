"""The command line. A command parses, calls the library and prints. Imports are late, for a quick `--help`."""
