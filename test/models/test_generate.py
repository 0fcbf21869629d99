"""The example in docs/examples/generate, against PyTorch's greedy search."""

import pytest

torch = pytest.importorskip("torch")
hf = pytest.importorskip("transformers")
tiny = pytest.importorskip("models.tiny")

PROMPT, COUNT = "The lighthouse keeper opened the door and", 24


def check(source, folder, program, device):
    tokenizer = hf.AutoTokenizer.from_pretrained(source)
    model = hf.AutoModelForCausalLM.from_pretrained(source)
    prompt = tokenizer(PROMPT, return_tensors="pt")
    tokens = model.generate(**prompt, do_sample=False, max_new_tokens=COUNT, eos_token_id=None)[0]
    assert len(set(tokens[-COUNT:].tolist())) > 5
    done = program("generate", folder, COUNT, device=device)
    assert done.stdout == tokenizer.decode(tokens) + "\n"
    # Only the tokens are read. The third program is the argmax.
    assert f"{COUNT} tensors read, 3 programs compiled" in done.stderr


def test_a_tiny_gpt2(once, program, device):
    def fill(folder):
        torch.manual_seed(0)
        settings = tiny.config(hf.GPT2Config, tie_word_embeddings=False)
        hf.GPT2LMHeadModel(settings).save_pretrained(folder)
        # Printable letters, a space, and a few longer pieces.
        pieces = [*map(chr, range(33, 127)), "Ġ", "th", "the", "Ġthe"]
        hf.GPT2Tokenizer(
            {piece: token for token, piece in enumerate(pieces)},
            [("t", "h"), ("th", "e"), ("Ġ", "the")],
        ).save_pretrained(folder)
        tiny.prepare.main([str(folder), PROMPT, str(folder)])

    folder = once("generate", fill)
    check(folder, folder, program, device)


def test_distilgpt2(pretrained, once, program, device):
    name = "distilbert/distilgpt2"
    folder = once("distilgpt2", lambda at: tiny.prepare.main([name, PROMPT, str(at)]), pretrained)
    check(name, folder, program, device)
