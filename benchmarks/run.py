"""Print the figures of docs/benchmarks.md. Data and KenLM are fetched on first use."""

import argparse
from importlib import import_module

from harness import KNB, timed

PARTS = {
    "word_vectors": ["vectors", "vector_settings", "vector_steps", "automatic_quality"],
    "subwords": ["subwords"],
    "words": ["stability", "alignment", "unspaced_words", "phrases"],
    "count_models": ["counts", "scoring", "perplexities", "kenlm_layouts", "shrinking", "merging"],
    "shards": ["shards"],
    "neural_language_models": ["neural"],
    "spelling": ["spelling"],
    "classifiers": ["footprint", "classifiers", "accuracy"],
    "hard_classifiers": [
        *("topics", "few_labels", "many_classes", "many_classes_by_fasttext", "small_files", "small_files_by_fasttext")
    ],
    "fasttext_models": ["fasttext_agreement", "fasttext_speed"],
    "one_at_a_time": ["predict_one", "decoding"],
    "server": ["server"],
    "interfaces": ["interfaces"],
    "keras_forms": ["keras_forms"],
    "start_up": ["start_up"],
    "scaling": ["memory", "query_memory"],
    "steps": ["steps"],
    "ceilings": ["ceilings"],
}

if __name__ == "__main__":
    homes = {part: module for module, parts in PARTS.items() for part in parts}
    usual = ["vectors", "counts", "classifiers", "interfaces"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(homes)} (default: {' '.join(usual)})")
    parser.add_argument("--rounds", type=int, default=3, help="of each comparison with a peer (default: 3)")
    arguments = parser.parse_args()
    for part in set(arguments.parts) - set(homes):
        parser.error(f"there is no part {part}")
    # This fills the kernel cache.
    timed([*KNB, "train", "skipgram", "sample:polarity", "--overfit-check"])
    for part in arguments.parts or usual:
        print(f"\n## {part}\n", flush=True)
        getattr(import_module(homes[part]), part)(arguments.rounds)
