"""Small seeded proteomes that share identical and related proteins."""

import random

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def mutate(rng, sequence, rate, letters=AMINO_ACIDS):
    return "".join(rng.choice(letters) if rng.random() < rate else old for old in sequence)


def related_proteomes(seed, count, families=14):
    """{genome: {gene: protein}}. Genomes draw on a few alleles per family, and add their own."""
    rng = random.Random(seed)
    ancestors = ["".join(rng.choices(AMINO_ACIDS, k=rng.randint(60, 220))) for _ in range(families)]
    alleles = [[mutate(rng, ancestor, 0.12) for _ in range(3)] for ancestor in ancestors]
    proteomes = {}
    for number in range(count):
        proteins = [
            rng.choice(family) if rng.random() < 0.6 else mutate(rng, family[0], 0.1)
            for family in alleles
            if rng.random() < 0.8
        ]
        proteins.append(proteins[0])  # an exact duplicate within the genome
        rng.shuffle(proteins)
        proteomes[f"g{number}"] = {f"gnl|g{number}|{n}": each for n, each in enumerate(proteins)}
    return proteomes


def write_fasta(path, sequences):
    path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in sequences.items()))
    return path


def rows(text):
    return [line.split("\t") for line in text.splitlines()]
