"""Whole training runs: beside PyTorch, under SIGKILL, and the manual's classifier."""

import os
import random
import re
import subprocess
import sys
import time

import numpy as np
import pytest
from harness import BUILD, ROOT

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")
nn, F = torch.nn, torch.nn.functional

DRIVER = BUILD / "test/bin/train-driver"
STEPS = 50


def environment(device):
    variables = {"GRAPHC_VULKAN_VALIDATION": "1", "GRAPHC_CACHE_DIR": str(BUILD / "test/cache")}
    return variables | os.environ | device.environment


def run(device, folder, *command):
    done = subprocess.run(command, cwd=folder, env=environment(device), capture_output=True)
    printed = (done.stdout + done.stderr).decode()
    assert done.returncode == 0 and not re.search("VUID-|SYNC-HAZARD", printed), printed
    return done.stdout.decode()


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 6, (3, 2), (2, 1), 1, bias=False)
        self.norm = nn.BatchNorm2d(6)
        self.up = nn.ConvTranspose2d(6, 4, 3, 2, groups=2)
        self.head = nn.Linear(4 * 3 * 4, 5)
        self.optimizer = torch.optim.SGD(self.parameters(), 0.02, 0.9, 0, 0.01, True)

    def batch(self):
        labels = torch.randint(5, (7,))
        return torch.randn(7, 3, 9, 5) + 2 + 2 * F.one_hot(labels, 5)[:, None, None], labels

    def forward(self, x, y):
        x = F.max_pool2d(self.up(self.norm(self.conv(x)).relu()), 3)
        return F.cross_entropy(self.head(x.flatten(1)), y)

    def clip(self):
        nn.utils.clip_grad_value_(self.parameters(), 0.2)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(13, 16)
        self.norm1, self.norm2 = nn.LayerNorm(16), nn.LayerNorm(16)
        self.attention = nn.MultiheadAttention(16, 2, batch_first=True)
        self.mlp = nn.Sequential(nn.Linear(16, 24), nn.GELU(), nn.Linear(24, 16))
        self.head = nn.Linear(16, 13)
        self.optimizer = torch.optim.AdamW(self.parameters(), 0.02, (0.8, 0.95), 1e-6, 0.3)

    def batch(self):
        tokens = torch.randint(13, (5, 7))
        return tokens, tokens.cummax(1).values

    def forward(self, x, y):
        x = self.tokens(x)
        h, future = self.norm1(x), torch.ones(7, 7, dtype=torch.bool).triu(1)
        x = x + self.attention(h, h, h, attn_mask=future)[0]
        logits = self.head(x + self.mlp(self.norm2(x)))
        return F.cross_entropy(logits.transpose(1, 2), y, ignore_index=3, label_smoothing=0.1)

    def clip(self):
        nn.utils.clip_grad_norm_(self.parameters(), 0.5)


class Regression(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(6, 2, bias=False, batch_first=True)
        self.optimizer = torch.optim.Adam(self.parameters(), 0.02, weight_decay=0.05)

    def batch(self):
        x = torch.randn(3, 5, 6) + 1
        return x, x[:, 2:].mean(1, True).sigmoid().expand(3, 5, 6).contiguous()

    def forward(self, x, y):
        z = self.attention(x, x[:, 2:], x[:, 2:])[0]
        huber = F.huber_loss(z, y, reduction="sum", delta=0.3) * 0.01
        return F.binary_cross_entropy_with_logits(z, y) + F.mse_loss(z, y) + F.l1_loss(z, y) + huber

    def clip(self):
        pass


@pytest.mark.parametrize("kind", [Cnn, Transformer, Regression])
def test_losses_follow_pytorch(kind, portable, tmp_path):
    torch.manual_seed(0)
    model = kind()
    # The file's weights have several types.
    start = {
        name: value.to((torch.float32, torch.float16, torch.bfloat16)[i % 3])
        if value.is_floating_point()
        else value
        for i, (name, value) in enumerate(model.state_dict().items())
    }
    model.load_state_dict(start)
    safetensors.save_file(start, tmp_path / "start.safetensors")
    batches = [model.batch() for _ in range(STEPS)]
    safetensors.save_file(
        {f"{n}{i}": t for i, batch in enumerate(batches) for n, t in zip("xy", batch, strict=True)},
        tmp_path / "batches.safetensors",
    )

    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(model.optimizer, STEPS, 0.002)
    want = []
    for batch in batches:
        model.zero_grad()
        loss = model(*batch)
        loss.backward()
        model.clip()
        model.optimizer.step()
        schedule.step()
        want.append(loss.item())
    want.append(model.eval()(*batches[0]).item())
    assert want[-1] < 0.9 * want[0]

    got = run(portable, tmp_path, DRIVER, kind.__name__.lower()).split()
    np.testing.assert_allclose(np.array(got, float), want, rtol=1e-3)

    # PyTorch takes the checkpoint's weights and statistics back.
    end = safetensors.load_file(tmp_path / "end.safetensors")
    fresh = kind().eval()
    fresh.load_state_dict({k: v for k, v in end.items() if not k.startswith("graphc.")})
    assert fresh(*batches[0]).item() == pytest.approx(want[-1], rel=1e-3)


def test_a_killed_run_resumes_with_the_same_losses(portable, tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    whole.mkdir()
    broken.mkdir()
    want = set(run(portable, whole, DRIVER, "resume").splitlines())

    chance = random.Random(0)
    seen, kills_in_saves = set(), 0
    for attempt in range(30):
        if attempt >= 6 and kills_in_saves >= 2:
            break
        with subprocess.Popen(
            [DRIVER, "resume"], cwd=broken, env=environment(portable), stdout=subprocess.PIPE
        ) as process:
            # After an odd number of lines a save is under way, and otherwise a step.
            lines = [process.stdout.readline() for _ in range(chance.randint(1, 4))]
            time.sleep(chance.uniform(0, 0.002))
            process.kill()
            lines = b"".join(lines + process.stdout.readlines()).decode().splitlines()
        seen.update(lines)
        kills_in_saves += bool(lines) and lines[-1] != "saved"
    seen.update(run(portable, broken, DRIVER, "resume").splitlines())

    assert kills_in_saves >= 2
    assert len(want) == 41 and seen == want
    assert (broken / "run.safetensors").read_bytes() == (whole / "run.safetensors").read_bytes()


def test_the_classifier_learns_digits_across_a_restart(portable, tmp_path):
    pytest.importorskip("sklearn")
    run(portable, tmp_path, sys.executable, ROOT / "docs/examples/digits_data.py")
    run(portable, tmp_path, BUILD / "test/bin/digits", "1")
    printed = run(portable, tmp_path, BUILD / "test/bin/digits")
    assert printed.startswith("resuming at step 44\nepoch 2:")
    assert float(re.search(r"epoch 4: .* accuracy (.*)%", printed)[1]) >= 97


@pytest.mark.skipif(os.environ.get("GRAPHC_TEST_FULL") != "true", reason="needs GRAPHC_TEST_FULL")
def test_the_benchmark_agrees_with_pytorch_in_mixed_precision(native, tmp_path):
    script = ROOT / "tools/benchmark/training.py"
    table = run(native, tmp_path, sys.executable, script, "--tiny", "--programs", BUILD / "bin")
    assert "| resnet50 |" in table and "| gpt2 |" in table
