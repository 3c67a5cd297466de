"""`python -m keras_nlp_basics.train` is `knb train`."""

import sys

from keras_nlp_basics.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
