import random

import pyarrow as pa
import pytest

from kinloom.graph.names import NameDictionary, name_order


@pytest.mark.parametrize("max_length", [3, 8, 9, 30])
def test_numbers_and_order_equal_those_of_a_plain_dict(max_length):
    rng = random.Random(max_length)
    letters = b"ab\xff" if max_length == 8 else b"\0ab\xff"
    pool = [bytes(rng.choices(letters, k=rng.randint(0, max_length))) for _ in range(3000)]
    dictionary, plain = NameDictionary(), {}
    for size in (0, 1, 5, 400, 0, 9000, 50):
        names = rng.choices(pool, k=size)
        numbers = dictionary.number(pa.array([b"cut off", *names], pa.large_binary())[1:])
        assert numbers.tolist() == [plain.setdefault(name, len(plain)) for name in names]
    ordered = dictionary.names.take(name_order(dictionary.names)).to_pylist()
    assert ordered == sorted(plain, key=lambda name: (len(name), name))
