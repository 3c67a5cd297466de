"""Language models: `plan` reads the corpus and estimates a count model; `job` builds a neural one."""
