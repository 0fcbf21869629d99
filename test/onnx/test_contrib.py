"""The fused and quantised operators of com.microsoft, against onnxruntime."""

import harness
import numpy as np
import pytest
from batch import Batch

MS = "com.microsoft."
BATCH, LENGTH, HEADS, WIDTH = 2, 5, 3, 24
SIZE = WIDTH // HEADS
PADDING = np.array([[1, 1, 1, 1, 1], [1, 1, 0, 1, 0]], np.int32)


def codes(b, *shape, dtype=np.uint8):
    """Signed ones have 7 bits, since onnxruntime's products saturate on some processors."""
    return b.random.integers(*((0, 256) if dtype == np.uint8 else (-64, 64)), shape).astype(dtype)


def test_attention(backend):
    b = Batch()
    x, mask = b.input((BATCH, LENGTH, 10)), b.given(PADDING)
    w, bias = b.normal(10, 3 * WIDTH) / 3, b.normal(3 * WIDTH)
    attention = MS + "Attention"
    b.case(attention, x, w, bias, mask, num_heads=HEADS, mask_filter_value=-3.0)
    b.case(attention, x, w, bias, b.given([5, 3], np.int32), num_heads=HEADS, scale=0.2)
    b.case(attention, x, w, bias, b.given([5, 4, 2, 1], np.int32), num_heads=HEADS)
    whole = b.given(b.normal(BATCH, LENGTH, LENGTH) > 0, np.int32)
    scores = b.input((1, HEADS, LENGTH, LENGTH))
    sizes = dict(qkv_hidden_sizes=[18, 18, 36], mask_filter_value=-20.0)
    b.case(attention, x, w, bias, whole, None, scores, num_heads=HEADS, **sizes)
    past = b.input((2, BATCH, HEADS, 4, SIZE))
    b.case(attention, x, w, bias, None, past, num_heads=HEADS, unidirectional=1, outputs=2)

    x, w = b.given(codes(b, BATCH, LENGTH, 10)), codes(b, 10, 3 * WIDTH, dtype=np.int8)
    per_column = np.abs(b.normal(3 * WIDTH)) / 200
    operands = x, w, bias, 0.01, per_column, mask, np.uint8(120), np.zeros(3 * WIDTH, np.int8)
    b.case(MS + "QAttention", *operands, num_heads=HEADS)
    b.check(backend)


def test_multi_head_attention(backend):
    b = Batch()
    attention = MS + "MultiHeadAttention"
    q, k, v = (b.input((BATCH, LENGTH, WIDTH)) for _ in range(3))
    b.case(attention, q, k, v, b.normal(3 * WIDTH), b.given(PADDING), num_heads=HEADS)
    cached = [b.input((BATCH, HEADS, 7, SIZE)) for _ in range(2)]
    b.case(attention, q, *cached, None, None, b.input((BATCH, 1, LENGTH, 7)), num_heads=HEADS)
    operands = q, k, v, None, None, None, *cached
    b.case(attention, *operands, num_heads=HEADS, unidirectional=1, outputs=3)
    b.check(backend)


def angles(b, width):
    turns = b.normal(12, width)
    return np.cos(turns), np.sin(turns)


def test_rotary_embedding(backend):
    b = Batch()
    rotary, x = MS + "RotaryEmbedding", b.input((BATCH, LENGTH, WIDTH))
    ids = b.given(b.random.integers(0, 12, (BATCH, LENGTH)))
    b.case(rotary, x, ids, *angles(b, 4))
    b.case(rotary, x, b.given([3], np.int64), *angles(b, 4), interleaved=1)
    b.case(rotary, x, ids, *angles(b, 2), num_heads=HEADS, rotary_embedding_dim=4)
    b.case(rotary, b.input((BATCH, HEADS, LENGTH, SIZE)), ids, *angles(b, 4))
    b.check(backend)


def test_group_query_attention(backend):
    b = Batch()

    def case(count, past, totals, packed=False, rotary=False, **options):
        widths = [128, None, None] if packed else [64, 32, 32]
        new = [width and b.input((len(totals), count, width)) for width in widths]
        cache = [past and b.input((len(totals), 2, past, 16)) for _ in range(2)]
        lengths = b.given(np.array(totals, np.int32) - 1), np.int32(max(totals))
        operands = *new, *cache, *lengths, *(angles(b, 8) if rotary else [])
        options |= dict(num_heads=4, kv_num_heads=2, do_rotary=int(rotary), outputs=3)
        b.case(MS + "GroupQueryAttention", *operands, **options)

    case(5, None, [5, 5], rotary=True)
    case(1, 6, [7, 4], packed=True, rotary=True, rotary_interleaved=1)
    case(3, 4, [7], local_window_size=2, softcap=1.5)
    case(1, 9, [3, 6], scale=0.1)
    b.check(backend)


def test_embeddings_and_layers(backend):
    b = Batch()
    ids, segments = (b.given(b.random.integers(0, n, (BATCH, LENGTH)), np.int32) for n in (9, 2))
    shapes = [(9, WIDTH), (7, WIDTH), (2, WIDTH), (WIDTH,), (WIDTH,)]
    weights = [b.normal(*shape) for shape in shapes]
    mask = b.given(np.sort(PADDING)[:, ::-1].copy())
    embed = MS + "EmbedLayerNormalization"
    b.case(embed, ids, segments, *weights, mask, epsilon=0.1, outputs=3)
    positions = b.given([[6, 0, 2, 2, 1]], np.int32)
    b.case(embed, ids, None, *weights[:2], None, *weights[3:], None, positions, outputs=2)
    parameters = [0.01, 0.02, 0.03, 0.04, 0.05, *codes(b, 5)]
    weights = [codes(b, *shape) for shape in shapes]
    b.case(MS + "QEmbedLayerNormalization", ids, segments, *weights, mask, *parameters, outputs=2)

    x = b.input((5, 7))
    leaky = dict(activation="LeakyRelu", activation_alpha=0.3)
    b.case(MS + "FusedGemm", x, b.normal(4, 7), b.normal(4), transB=1, alpha=0.5, **leaky)
    image, filters = b.input((1, 3, 5, 6)), b.normal(4, 3, 3, 3)
    summed = image, filters, b.normal(4), b.input((1, 4, 5, 6))
    b.case(MS + "FusedConv", *summed, pads=[1] * 4, activation="Relu")
    for activation in "Clip", "HardSigmoid":
        options = dict(activation=activation, activation_params=[0.1, 0.7])
        b.case(MS + "FusedConv", image, filters, **options)
    batches = dict(transBatchA=1, transBatchB=1, transB=1)
    b.case(MS + "FusedMatMul", b.input((4, 2, 3, 5)), b.input((6, 2, 3, 5)), **batches)

    w, scales, zeros = codes(b, 7, 6, dtype=np.int8), b.normal(6), codes(b, 6, dtype=np.int8)
    b.case(MS + "DynamicQuantizeMatMul", b.input((2, 5, 7)), w, scales, zeros, b.normal(6))
    a = b.given(codes(b, 5, 7))
    b.case(MS + "MatMulIntegerToFloat", a, w, 0.1, scales, np.uint8(9), zeros, b.normal(6))
    b.case(MS + "QGemm", a, 0.1, np.uint8(9), w.T.copy(), scales, zeros, transB=1, alpha=0.5)
    b.check(backend)


def test_integer_operators(backend):
    b = Batch()

    def quantized(*shape):
        return b.given(codes(b, *shape)), b.random.uniform(0.01, 0.03), codes(b, 1)[0] // 2 + 64

    x, y, result = quantized(2, 3, 5, 6), quantized(2, 3, 5, 6), (0.0213, np.uint8(101))
    b.case(MS + "QLinearAdd", *x, *quantized(6), *result)
    b.case(MS + "QLinearMul", *x, *y, *result)
    b.case(MS + "QLinearSigmoid", *x, 1 / 256, np.uint8(0))
    b.case(MS + "QLinearLeakyRelu", *x, *result, alpha=0.2)
    b.case(MS + "QLinearConcat", *result, *x, *y, axis=2)
    b.case(MS + "QLinearWhere", b.given(b.normal(2, 3, 5, 6) > 0), *x, *y, *result)
    for last in 0, 1:
        window = dict(kernel_shape=[2, 3], pads=[1, 0, 1, 1], channels_last=last)
        b.case(MS + "QLinearAveragePool", *x, *result, **window)
        b.case(MS + "QLinearGlobalAveragePool", *x, *result, channels_last=last)
    b.case(MS + "QLinearSoftmax", *x, 1 / 256, np.uint8(0), axis=2, opset=13)
    b.case(MS + "QLinearSoftmax", *x, 1 / 256, np.uint8(0), axis=2, opset=12)
    weights = codes(b, 7, 6, dtype=np.int8), 0.002, np.int8(0), codes(b, 6).astype(np.int32)
    b.case(MS + "QGemm", *quantized(7, 5), *weights, *result, transA=1)
    b.check(backend)


@pytest.mark.parametrize(
    "operator, inputs, options, message",
    [
        ("Attention", 3, dict(do_rotary=1), "the attribute do_rotary is not supported"),
        ("Attention", 7, {}, "the input past_sequence_length is not supported"),
        ("MultiHeadAttention", 1, {}, "packed queries"),
        ("GroupQueryAttention", 7, dict(k_quant_type="PER_TENSOR"), "attribute k_quant_type"),
        ("MatMulNBits", 5, {}, "the input g_idx is not supported"),
        ("MatMulNBits", 3, dict(weight_prepacked=1), "attribute weight_prepacked"),
        ("FusedGemm", 2, dict(activation="Swirl"), 'activation is "Swirl"'),
    ],
)
def test_refusals(operator, inputs, options, message):
    b = Batch()
    shapes = [(4, 4)] * 2 if operator == "FusedGemm" else [(1, 2, 4), (4, 12), *[(12,)] * 5]
    b.case(MS + operator, *map(b.input, shapes[:inputs]), **options)
    with pytest.raises(harness.Refused, match=message):
        harness.inspect(b.model())


@pytest.mark.parametrize(
    "node, message",
    [
        ("com.microsoft.RotaryEmbedding(q, first, table, table)", "longer than cos_cache"),
        ("com.microsoft.RotaryEmbedding(q, one, table, table)", "a column for each token"),
        ("RotaryEmbedding <num_heads = 1> (q, table, table, all)", "index"),
        ("com.microsoft.MatMulIntegerToFloat(codes, codes, pair, pair)", "a vector as a_scale"),
        (
            "com.microsoft.QLinearAveragePool <kernel_shape = [2], ceil_mode = 1,"
            " count_include_pad = 1> (image, scale, zero, scale, zero)",
            "ceil_mode with count_include_pad",
        ),
    ],
)
def test_what_onnxruntime_answers_otherwise_is_refused(node, message):
    weights = dict(table=np.ones((4, 8), np.float32), pair=np.ones(2, np.float32))
    weights |= dict(first=np.array([0]), one=np.array([[0]]), all=np.arange(6)[None])
    weights |= dict(scale=np.array(0.5, np.float32), zero=np.array(0, np.uint8))
    inputs = "float[1, 6, 16] q, uint8[2, 2] codes, uint8[1, 1, 3] image"
    model = harness.onnx_model(f"({inputs}) => (y) {{ y = {node} }}", 23, weights)
    model.opset_import.add(domain=MS[:-1], version=1)
    with pytest.raises(harness.Refused, match=message):
        harness.inspect(model)
