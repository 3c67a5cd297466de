"""Skip-gram and CBOW: `plan` reads the corpus, `job` builds the model, and `fused_step` usually trains it."""
