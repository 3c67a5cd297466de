"""Compiled loops: arrays and numbers in, arrays out. They check no bounds, so their callers must."""
