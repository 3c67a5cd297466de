"""SavedModels: raw strings in, standard TensorFlow ops only."""
