"""Made-up protein families, and short ways to search them."""

import numpy as np

from kinloom.search.builtin import BuiltinEngine
from kinloom.search.builtin.blosum import ALPHABET, BACKGROUND, ODDS
from kinloom.search.engine import Cutoff, Sequences
from kinloom.search.hits import HIT_COLUMNS

CUTOFF = Cutoff(1e-5, 100_000)
LETTERS = np.frombuffer(ALPHABET[:20].encode(), np.uint8)
_REPLACEMENTS = dict(zip(LETTERS.tolist(), ODDS * BACKGROUND, strict=True))


def protein(rng, length):
    return rng.choice(LETTERS, length, p=BACKGROUND).tobytes()


def evolve(rng, ancestor, changes=0.5, gaps=0.02):
    """Redraw that share of the letters as BLOSUM62 would, and open gaps at that share."""
    child, skipped = bytearray(), 0
    for letter, change, gap in zip(ancestor, *rng.random((2, len(ancestor))), strict=True):
        if skipped:
            skipped -= 1
        elif gap < gaps / 2:
            skipped = rng.geometric(0.25) - 1
        elif gap < gaps:
            child += protein(rng, rng.geometric(0.25))
        elif change < changes and letter in _REPLACEMENTS:
            child.append(rng.choice(LETTERS, p=_REPLACEMENTS[letter]))
        else:
            child.append(letter)
    return bytes(child) or ancestor


def collection(seed, families=25):
    """Distinct proteins: near and far relatives, shuffled domains, repeats and odd letters."""
    rng = np.random.default_rng(seed)
    domains = [protein(rng, rng.integers(30, 400)) for _ in range(families)]
    domains += [protein(rng, 28) * 12, b"Q" * 40, b"GPP" * 30, b"XXXXBZJUO*XXXX"]
    proteins = [b"M", b"MK", b"X" * 30, b"A" * 200]
    for _ in range(4 * families):
        parts = rng.choice(len(domains), rng.integers(1, 5))
        proteins.append(b"".join(evolve(rng, domains[n], rng.random()) for n in parts))
    # Equal lengths leave a pair's orientation to its letters.
    proteins += [evolve(rng, domains[0] + domains[1], 0.8, 0) for _ in range(4)]
    proteins = list(dict.fromkeys(proteins))
    return [proteins[n] for n in rng.permutation(len(proteins))]


def prepare(targets, cutoff=CUTOFF, sensitivity="default", threads=1):
    return BuiltinEngine(sensitivity).prepare(Sequences.of(targets), cutoff, threads)


def search(queries, targets, *settings):
    return prepare(targets, *settings).search(Sequences.of(queries))


def rows(hits, queries, targets):
    """Every column, exactly, with the sequences in place of their numbers."""
    table = zip(*(hits[name].tolist() for name in HIT_COLUMNS), strict=True)
    return sorted((queries[query], targets[target], *rest) for query, target, *rest in table)


def raw_scores(hits):
    return np.round((hits["bitscore"].astype(float) * np.log(2) + np.log(0.041)) / 0.267).astype(
        int
    )


def spans(hits):
    names = "query_start", "query_end", "target_start", "target_end"
    return sorted(zip(*(hits[name].tolist() for name in names), strict=True))
