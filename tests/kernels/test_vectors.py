"""Each vector operation against NumPy."""

import numba
import numpy as np
import pytest
from llvmlite import binding, ir

from kinloom.kernels import vectors as v
from kinloom.kernels.vectors import VECTOR_BYTES

INTEGERS = [np.int8, np.int16, np.int32]
LANES = 32


def random_lanes(kind, seed, count=LANES):
    """With the extremes among them, and equal lanes from one seed to the next."""
    limits, rng = np.iinfo(kind), np.random.default_rng(seed)
    values = rng.integers(limits.min, limits.max, count, kind, endpoint=True)
    values[rng.choice(count, 12)] = [limits.min, limits.max, 0] * 4
    return values


@numba.njit
def lanewise(a, b, decay, out):
    x, y = v.load_lanes(v.address(a, 0), 0, LANES), v.load_lanes(v.address(b, 0), 0, LANES)
    results = (
        v.add_wrapping(x, y),
        v.add_saturated(x, y),
        v.subtract_saturated(x, y),
        v.maximum(x, y),
        v.bitwise_or(x, y),
        v.shift_in(x, y),
        v.splat(x, -7),
        v.maximum_before(x, decay),
    )
    for row, result in enumerate(results):
        v.store(v.address(out, 0), row * LANES, result)
    return v.greater_lanes(x, y), v.max_lane(x), v.min_value(x)


@pytest.mark.parametrize("kind", INTEGERS)
def test_integer_operations(kind):
    limits = np.iinfo(kind)
    for seed, decay in enumerate([0, 1, 7, 100, 200, 300, 70_000, 1 << 30]):
        a, b = random_lanes(kind, seed), random_lanes(kind, seed + 100)
        out, wide = np.zeros((8, LANES), kind), a.astype(np.int64)
        greater, greatest, floor = lanewise(a, b, decay, out)
        slope = decay * np.arange(LANES)
        expected = [
            a + b,
            np.clip(wide + b, limits.min, limits.max),
            np.clip(wide - b, limits.min, limits.max),
            np.maximum(a, b),
            a | b,
            [b[-1], *a[:-1]],
            [-7] * LANES,
            [limits.min, *(np.maximum.accumulate(wide + slope) - slope)[:-1]],
        ]
        np.testing.assert_array_equal(out, expected)
        assert greater == sum(1 << lane for lane in np.flatnonzero(a > b).tolist())
        assert (greatest, floor) == (a.max(), limits.min)


@pytest.mark.parametrize("kind", INTEGERS)
def test_a_lone_value_reaches_exactly_as_far_as_it_lasts(kind):
    """Rounds of `maximum_before` are left out when no lane needs them."""
    floor, out = np.iinfo(kind).min, np.zeros((8, LANES), kind)
    for height in range(100):
        lanes = np.array([floor + height, *[floor] * (LANES - 1)], kind)
        lanewise(lanes, lanes, 3, out)
        assert out[-1].tolist() == [floor, *(floor + max(height - 3 * n, 0) for n in range(31))]


def test_floats_round_as_numpy_does():
    @numba.njit
    def combine(values, out):
        a = v.load_lanes(v.address(values, 0), 0, LANES)
        b = v.load_lanes(v.address(values, 0), LANES, LANES)
        v.store(v.address(out, 0), 0, v.divide_floats(v.add_floats(v.multiply_floats(a, b), a), b))

    a, b = values = np.random.default_rng(0).random((2, LANES), np.float32)
    combine(values, out := np.empty_like(a))
    np.testing.assert_array_equal(out, (a * b + a) / b)


@pytest.mark.parametrize(("source", "target"), [(np.int8, np.int32), (np.int32, np.int16)])
def test_convert(source, target):
    @numba.njit
    def convert(values, out):
        lanes = v.load_lanes(v.address(values, 0), 0, LANES)
        v.store(v.address(out, 0), 0, v.convert(lanes, v.load_lanes(v.address(out, 0), 0, LANES)))

    convert(values := random_lanes(source, 0), out := np.empty(LANES, target))
    np.testing.assert_array_equal(out, values.astype(target))


def test_pointers_and_bits():
    @numba.njit
    def read(octets, bits):
        pointer = v.address(v.address(octets, 3), 1)
        v.prefetch(pointer, 1 << 30)
        return pointer[-1], v.reinterpret(pointer, np.int16)[1], v.lowest_bit(bits)

    octets = np.arange(16, dtype=np.uint8)
    assert read(octets, 0b101000) == (3, octets.view(np.int16)[3], 3)
    assert read(octets, -(1 << 63))[2] == 63
    with pytest.raises(numba.TypingError):
        read(octets[::2], 1)


def test_aligned_memory():
    for count in (0, 1, 1000):
        memory = v.aligned_empty(count, np.int32)
        assert (len(memory), memory.dtype) == (count, np.int32)
        assert memory.ctypes.data % v.CACHE_LINE == 0 or not count


@pytest.mark.parametrize("shuffle", [v.SHUFFLE, None])
def test_lookup(shuffle, monkeypatch):
    @numba.njit
    def look_up(tables, indices, out):
        lanes = v.load_lanes(v.address(indices, 0), 0, 64)
        v.store(v.address(out, 0), 0, v.lookup(v.address(tables, 0), 16, lanes))

    monkeypatch.setattr(v, "SHUFFLE", shuffle)
    tables = random_lanes(np.int8, 0)
    indices = np.random.default_rng(0).choice([*range(16), -1, -16, -128], 64).astype(np.int8)
    look_up(tables, indices, out := np.empty(64, np.int8))
    np.testing.assert_array_equal(out, np.where(indices < 0, 0, tables[16 + indices % 16]))


@pytest.mark.parametrize(
    ("feature", "triple", "instruction"),
    [("avx512bw", "x86_64-linux", "vpshufb"), ("neon", "aarch64-linux", "tbl")],
)
def test_other_processors_have_their_shuffle(feature, triple, instruction, monkeypatch):
    monkeypatch.setattr(v, "SHUFFLE", v._SHUFFLES[feature])
    table, indices = (ir.VectorType(ir.IntType(8), lanes) for lanes in (16, 64))
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(indices, [table, indices]), "look_up")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(v._shuffle_bytes(builder, *function.args))
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(triple).create_target_machine(features=f"+{feature}")
    assembly = machine.emit_assembly(binding.parse_assembly(str(module)))
    assert assembly.count(f"\t{instruction}\t") == 64 // v.SHUFFLE[1]


def test_transpose():
    @numba.njit
    def transpose(source, starts, out):
        v.transpose(v.address(source, 0), v.address(starts, 0), v.address(out, 0))

    source = random_lanes(np.int8, 0, 1000)
    starts = np.random.default_rng(0).integers(0, 984, VECTOR_BYTES, np.int32)
    transpose(source, starts, out := np.empty((16, VECTOR_BYTES), np.int8))
    np.testing.assert_array_equal(out, source[starts + np.arange(16)[:, None]])
