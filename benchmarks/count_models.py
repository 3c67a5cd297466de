"""Count language models against KenLM. docs/benchmarks.md describes the corpora and the method."""

import argparse
import re
import shutil
import tempfile
from pathlib import Path

from harness import KNB, Result, alternate, default_corpora, median, ratio, timed

EXACT = ["--tokenizer=whitespace", "--json", "--overwrite"]


def kenlm_perplexity(result: Result) -> float:
    return float(re.search(r"including OOVs:\s*(\S+)", result["out"])[1])


def query(model: Path, text: Path) -> Result:
    with open(text) as file:
        return timed([KENLM / "query", "-v", "summary", model], stdin=file)


def lmplz(text: Path, arpa: Path, *options: object) -> Result:
    return timed([KENLM / "lmplz", "-S", "4G", "-T", arpa.parent, "--text", text, "--arpa", arpa, *options])


def perplexities(folder: Path) -> None:
    for corpus in "ptb", "brown":
        train, test = folder / "train.txt", folder / "test.txt"
        for copy in train, test:  # KenLM refuses a literal <unk>.
            copy.write_text((CORPORA / corpus / copy.name).read_text("utf-8").replace("<unk>", "UNKNOWN"), "utf-8")
        for order, prune in (2, []), (3, []), (5, []), (5, ["--prune", 0, 1, 2]):
            lmplz(train, folder / "its.arpa", "-o", order, *prune)
            timed([*KNB, "train", "ngram", train, "--order", order, "--out", folder / "ours", *EXACT, *prune])
            timed([*KNB, "export", folder / "ours", folder / "ours.arpa", "--format=arpa"])
            timed([*KNB, "import", folder / "its.arpa", "--out", folder / "its", "--overwrite"])
            ours, imported = (
                timed([*KNB, "evaluate", folder / name, test, "--json"])["perplexity"] for name in ("ours", "its")
            )
            its, exported = (kenlm_perplexity(query(folder / name, test)) for name in ("its.arpa", "ours.arpa"))
            print(
                f"{corpus}, order {order} {prune}: ours {ours:.4f}, KenLM {its:.4f}, "
                f"ours in KenLM {exported:.4f}, its here {imported:.4f}"
            )


def speed(folder: Path) -> None:
    text, arpa, binary, ours = CORPORA / "english.txt", folder / "its.arpa", folder / "its.bin", folder / "ours"

    def fresh(out: Path, *command: object) -> Result:
        shutil.rmtree(out, ignore_errors=True) if out.is_dir() else out.unlink(missing_ok=True)
        return timed(command)

    results = alternate(
        ROUNDS,
        train=lambda: fresh(ours, *KNB, "train", "ngram", text, "--out", ours, *EXACT),
        lmplz=lambda: lmplz(text, arpa, "-o", 5),
        export=lambda: fresh(folder / "ours.arpa", *KNB, "export", ours, folder / "ours.arpa", "--format=arpa"),
        build_binary=lambda: fresh(binary, KENLM / "build_binary", arpa, binary),
        load=lambda: fresh(folder / "its", *KNB, "import", arpa, "--out", folder / "its"),
        evaluate=lambda: timed([*KNB, "evaluate", ours, text, "--json"]),
        query=lambda: query(binary, text),
    )
    both = [
        {"seconds": a["seconds"] + b["seconds"]} for a, b in zip(results["lmplz"], results["build_binary"], strict=True)
    ]
    print(f"building: {ratio(both, results['train'], 'seconds')}, peak {median(results['train'], 'peak_gb'):.2f} GB")
    size = sum(file.stat().st_size for file in ours.iterdir())
    print(f"size: {size / 1e6:.0f} MB against {binary.stat().st_size / 1e6:.0f} MB")
    for mine, peer in ("evaluate", "query"), ("export", "lmplz"), ("load", "build_binary"):
        print(f"{mine} against {peer}: {ratio(results[peer], results[mine], 'seconds')}")
    print(f"perplexity {results['evaluate'][0]['perplexity']:.5f} against {kenlm_perplexity(results['query'][0]):.5f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kenlm", type=Path, help="the folder of lmplz, build_binary and query")
    parser.add_argument("--corpora", type=Path, default=default_corpora())
    parser.add_argument("--rounds", type=int, default=3, help="of the speed test; 0 leaves it out")
    arguments = parser.parse_args()
    KENLM, CORPORA, ROUNDS = arguments.kenlm, arguments.corpora, arguments.rounds
    for part in (perplexities, speed) if ROUNDS else (perplexities,):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
