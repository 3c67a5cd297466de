"""`python -m keras_nlp_basics` is `knb`."""

import sys

from keras_nlp_basics.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
