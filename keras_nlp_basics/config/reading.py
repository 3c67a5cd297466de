"""The options that say how data is read. Training, evaluation and every query share them."""

from typing import Literal

from keras_nlp_basics.config.options import Config, check_encoding, config_class, option

RecordKind = Literal["lines", "paragraphs", "files"]


@config_class
class ReadingConfig(Config):
    """How a source becomes records of text."""

    kind = "reading"

    text_column: str | None = option(
        None, "the column of a table, as in body, title,body or doc.body; any file is then a table (default: text)"
    )
    no_header: bool = option(False, "tables have no header, and their columns are named 1, 2, ...")
    records: RecordKind | None = option(
        None, "what one record of a text file is (default: lines; in a class's folder, files)"
    )
    encoding: str = option("utf-8", "the encoding of text files")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_encoding(self.encoding)


@config_class
class LabelledReadingConfig(ReadingConfig):
    """How a source becomes labelled records, for a classifier that is already trained."""

    kind = "evaluate"

    label_column: str | None = option(None, "the column of the labels (default: as in training)")
    label_separator: str | None = option(None, "split a cell into several labels at this (default: as in training)")
