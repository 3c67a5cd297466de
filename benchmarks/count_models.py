"""Count language models against KenLM. docs/benchmarks.md describes the corpora and the method."""

import re
import shutil
from pathlib import Path

from corpora import corpus
from downloads import kenlm
from harness import KNB, Result, alternate, median, ratio, scratch, timed

EXACT = ["--tokenizer=whitespace", "--json", "--overwrite"]


def kenlm_perplexity(result: Result) -> float:
    return float(re.search(r"including OOVs:\s*(\S+)", result["out"])[1])


def query(model: Path, text: Path) -> Result:
    with open(text) as file:
        return timed([kenlm("query"), "-v", "summary", model], stdin=file)


def lmplz(text: Path, arpa: Path, *options: object) -> Result:
    return timed([kenlm("lmplz"), "-S", "4G", "-T", arpa.parent, "--text", text, "--arpa", arpa, *options])


def perplexities(_: int) -> None:
    folder = scratch()
    for name in "ptb", "brown":
        train, test = folder / "train.txt", folder / "test.txt"
        for copy in train, test:  # KenLM refuses a literal <unk>.
            copy.write_text((corpus(name) / copy.name).read_text("utf-8").replace("<unk>", "UNKNOWN"), "utf-8")
        for order, prune in (2, []), (3, []), (5, []), (5, ["--prune", 0, 1, 2]):
            lmplz(train, folder / "its.arpa", "-o", order, *prune)
            timed([*KNB, "train", "ngram", train, "--order", order, "--out", folder / "ours", *EXACT, *prune])
            timed([*KNB, "export", folder / "ours", folder / "ours.arpa", "--format=arpa"])
            timed([*KNB, "import", folder / "its.arpa", "--out", folder / "its", "--overwrite"])
            ours, imported = (
                timed([*KNB, "evaluate", folder / who, test, "--json"])["perplexity"] for who in ("ours", "its")
            )
            its, exported = (kenlm_perplexity(query(folder / who, test)) for who in ("its.arpa", "ours.arpa"))
            print(
                f"{name}, order {order} {prune}: ours {ours:.4f}, KenLM {its:.4f}, "
                f"ours in KenLM {exported:.4f}, its here {imported:.4f}"
            )


def counts(rounds: int) -> None:
    folder = scratch()
    text, arpa, binary, ours = corpus("english") / "train.txt", folder / "its.arpa", folder / "its.bin", folder / "ours"

    def fresh(out: Path, *command: object) -> Result:
        shutil.rmtree(out, ignore_errors=True) if out.is_dir() else out.unlink(missing_ok=True)
        return timed(command)

    results = alternate(
        rounds,
        train=lambda: fresh(ours, *KNB, "train", "ngram", text, "--out", ours, *EXACT),
        lmplz=lambda: lmplz(text, arpa, "-o", 5),
        export=lambda: fresh(folder / "ours.arpa", *KNB, "export", ours, folder / "ours.arpa", "--format=arpa"),
        build_binary=lambda: fresh(binary, kenlm("build_binary"), arpa, binary),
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
