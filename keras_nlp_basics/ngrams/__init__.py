"""Count language models. `estimation` runs the stages: `counting`, `smoothing`, and writing the `trie`."""
