"""Model directories, and the files of other tools."""
