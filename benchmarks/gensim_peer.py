"""Train gensim's word2vec in its fastest mode: gensim_peer.py MODEL CORPUS OUT OPTIONS_AS_JSON."""

import json
import sys
import time

from gensim.models import Word2Vec

kind, corpus, out = sys.argv[1:4]
options = json.loads(sys.argv[4])
hierarchical = options.get("loss") == "hierarchical"
model = Word2Vec(
    sg=int(kind == "skipgram"),
    vector_size=options.get("dim", 100),
    window=options.get("window", 5),
    hs=int(hierarchical),
    negative=0 if hierarchical else options.get("negatives", 5),
    sample=options["subsample"],
    alpha=options["learning_rate"],
    workers=options["threads"],
)
model.build_vocab(corpus_file=corpus)
began = time.perf_counter()
model.train(corpus_file=corpus, total_words=model.corpus_total_words, epochs=options["epochs"])
print(json.dumps({"train_seconds": time.perf_counter() - began}))
model.wv.save_word2vec_format(out, binary=True)
