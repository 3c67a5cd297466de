"""The command line. A command parses, calls the library and prints; it imports the library late, for a quick `--help`."""
