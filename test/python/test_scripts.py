"""Scripts that were written for onnxruntime give its results when only the import is changed."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, assert_matches, onnx_model, save_model
from PIL import Image

SCRIPTS = Path(__file__).with_name("scripts")
IMPORT = "import onnxruntime as ort\n"
WORDS = [
    "?",
    "the",
    "cat",
    "sat",
    "on",
    "a",
    "dog",
    "ran",
    "after",
    "and",
    "then",
    "down",
    "rain",
    "came",
]
RNG = np.random.default_rng(0)


@pytest.fixture
def compare(python, device):
    def run(script, *arguments):
        code = (SCRIPTS / script).read_text()
        assert code.count("onnxruntime") == code.count(IMPORT) == 1
        want = json.loads(python(code, *arguments))
        ours = code.replace(IMPORT, "import graphc as ort\n")
        got = json.loads(python(ours, *arguments, device=device))
        assert_matches({name: np.array(value) for name, value in got.items()}, want)
        return got

    return run


def normal(*shape):
    return RNG.standard_normal(shape, np.float32) / np.float32(np.sqrt(shape[-1]))


@pytest.fixture
def tokenizer(tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    made = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({w: i for i, w in enumerate(WORDS)}, "?")
    )
    made.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    made.save(str(tmp_path / "tokenizer.json"))
    return tmp_path / "tokenizer.json"


def test_classify(compare, tmp_path):
    model = onnx_model(
        """(float[batch, 3, 20, 28] image) => (float[batch, 11] logits) {
            filtered = Conv<strides = [2, 2]>(image, filters)
            active = Relu(filtered)
            flat = Flatten(active)
            logits = Gemm<transB = 1>(flat, head)
        }""",
        weights={"filters": normal(5, 3, 3, 3), "head": normal(11, 5 * 9 * 13)},
    )
    Image.fromarray(RNG.integers(0, 256, (45, 61, 3), np.uint8)).save(tmp_path / "photo.png")
    compare("classify.py", save_model(model, tmp_path), tmp_path / "photo.png")


def test_embed(compare, tokenizer, tmp_path):
    model = onnx_model(
        """(int64[batch, length] input_ids, int64[batch, length] attention_mask)
            => (float[batch, length, 8] states) {
            x = Gather(words, input_ids)
            wide = Unsqueeze(attention_mask, middle)
            seen = Cast<to = 9>(wide)
            keys = Transpose<perm = [0, 2, 1]>(x)
            queries = MatMul(x, project)
            scores = MatMul(queries, keys)
            masked = Where(seen, scores, never)
            shares = Softmax(masked)
            states = MatMul(shares, x)
        }""",
        weights={"words": normal(len(WORDS), 8), "project": normal(8, 8) * 5}
        | {"middle": [1], "never": np.float32(-1e9)},
    )
    got = compare("embed.py", save_model(model, tmp_path), tokenizer)
    assert_matches(np.array(got["batch"]), got["alone"])


def test_generate(compare, tokenizer, tmp_path):
    rng = np.random.default_rng(1)
    model = onnx_model(
        f"""(int64[1, new] tokens, int64[1, new] positions, float[1, 1, old, 8] past)
            => (float[1, new, {len(WORDS)}] logits, float[1, 1, all, 8] present) {{
            word = Gather(words, tokens)
            place = Gather(places, positions)
            x = Add(word, place)
            heads = Unsqueeze(x, middle)
            present = Concat<axis = 2>(past, heads)
            values = Squeeze(present, middle)
            keys = Transpose<perm = [0, 2, 1]>(values)
            queries = MatMul(x, project)
            scores = MatMul(queries, keys)
            shares = Softmax(scores)
            seen = MatMul(shares, values)
            mixed = Add(seen, x)
            logits = MatMul(mixed, head)
        }}""",
        weights={
            name: rng.standard_normal(shape, np.float32)
            for name, shape in {
                "words": (len(WORDS), 8),
                "places": (20, 8),
                "project": (8, 8),
                "head": (8, len(WORDS)),
            }.items()
        }
        | {"middle": [1]},
    )
    assert (
        len(set(compare("generate.py", save_model(model, tmp_path), tokenizer)["tokens"][5:])) > 2
    )


def test_classify_with_resnet18(pretrained, once, compare):
    script = ROOT / "test/models/export_resnet18.py"
    folder = once(
        "resnet18", lambda at: subprocess.check_call([sys.executable, script, at]), pretrained
    )
    assert compare("classify.py", folder / "resnet18.onnx", folder / "cat.png")["top"][0] == 285


def test_embed_with_minilm(pretrained, compare):
    download = pytest.importorskip("huggingface_hub").hf_hub_download
    files = [download("Xenova/all-MiniLM-L6-v2", f) for f in ("onnx/model.onnx", "tokenizer.json")]
    compare("embed.py", *files)


def test_generate_with_distilgpt2(pretrained, once, compare):
    name, script = "distilbert/distilgpt2", ROOT / "docs/examples/generate/prepare.py"
    command = [sys.executable, script, name, "Any prompt"]
    folder = once("distilgpt2-python", lambda at: subprocess.check_call([*command, at]), pretrained)
    tokenizer = pytest.importorskip("huggingface_hub").hf_hub_download(name, "tokenizer.json")
    assert len(set(compare("generate.py", folder / "model.onnx", tokenizer)["tokens"][5:])) > 2
