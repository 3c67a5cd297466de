"""The names of export formats."""

VECTOR_FORMATS = "word2vec", "word2vec-binary", "glove", "projector"
EXPORT_FORMATS = "savedmodel", "arpa", *VECTOR_FORMATS
