"""TensorFlow Serving's REST protocol, over a folder of SavedModels."""
