"""Hashes of DNA that are the same on both strands, at a cost that does not grow with k.

A sequence b of n bases has the forward hash sum(b[i] * BASE**(n-1-i)), modulo 2**64, and the
reverse hash, which is that of its reverse complement. Its fingerprint is the lower of the two.
"""

import numpy as np

from kinloom.assembly.settings import MAX_K
from kinloom.kernels.jit import inline, kernel

_BASE = 0xD1342543DE82EF95
BASE = np.uint64(_BASE)
INVERSE = np.uint64(pow(_BASE, -1, 1 << 64))
POWERS = np.array([pow(_BASE, exponent, 1 << 64) for exponent in range(MAX_K + 1)], np.uint64)
THREE = np.uint64(3)  # minus a base, gives its complement

SEED_BASES = 12  # the length of a minimizer
# These scramble a seed, so that low hashes do not favour runs of A.
SALT, MIXER_1, MIXER_2 = np.uint32(0x5BD1E995), np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B)

Hashes = tuple[np.uint64, np.uint64]


@inline
def appended(forward: np.uint64, reverse: np.uint64, length: int, base: np.uint64) -> Hashes:
    """The hashes of a sequence of this length once `base` is added at its end."""
    return forward * BASE + base, reverse + (THREE - base) * POWERS[np.uint64(length)]


@inline
def rolled(
    forward: np.uint64, reverse: np.uint64, top: np.uint64, leaving: np.uint64, base: np.uint64
) -> Hashes:
    """The hashes of a window moved on by one base; `top` is POWERS[its length - 1]."""
    return (
        (forward - leaving * top) * BASE + base,
        (reverse - (THREE - leaving)) * INVERSE + (THREE - base) * top,
    )


@inline
def hashes_of(bases: np.ndarray, start: int, length: int) -> Hashes:
    forward = reverse = np.uint64(0)
    for place in range(length):
        base = np.uint64(bases[np.uint64(start + place)])
        forward, reverse = appended(forward, reverse, place, base)
    return forward, reverse


@kernel
def hash_seeds(bases: np.ndarray, quartets: np.ndarray, hashes: np.ndarray) -> None:
    """Hash the seed that starts at each place, in loops simple enough to be vectorised.

    `quartets` is scratch space: two rows of bytes, each at least as long as `bases`.
    """
    forward, reverse = quartets[0], quartets[1]
    for at in range(len(bases) - 3):
        forward[at] = bases[at] << 6 | bases[at + 1] << 4 | bases[at + 2] << 2 | bases[at + 3]
    for at in range(len(bases) - 3):
        reverse[at] = ~(bases[at] | bases[at + 1] << 2 | bases[at + 2] << 4 | bases[at + 3] << 6)
    for at in range(len(bases) - SEED_BASES + 1):
        one = np.uint32(forward[at] << 16 | forward[at + 4] << 8 | forward[at + 8])
        other = np.uint32(reverse[at] | reverse[at + 4] << 8 | reverse[at + 8] << 16)
        value = np.uint32((min(one, other) ^ SALT) * MIXER_1)
        hashes[at] = (value ^ np.uint32(value >> np.uint32(15))) * MIXER_2
