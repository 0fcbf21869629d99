"""Writes a checkpoint with what it must give, or checks one: training.py write|check FOLDER

Checkpoints of every version are of this network, so it never changes.
"""

import sys
from pathlib import Path

import graphc as gc
import numpy as np

X = np.sin(np.arange(24, dtype=np.float32)).reshape(8, 3)


def objective(net, x):
    hidden = net.dropout(net.batch_norm("norm", net.linear("hidden", x, 5, bias=False)), 0.25)
    return gc.mse_loss(net.linear("head", hidden, 3), x)


def tensors(trainer):
    parts = vars(trainer.state).items()
    return gc.read({f"{part}/{name}": x for part, named in parts for name, x in named.items()})


def main(action, folder):
    optimizer = gc.Optimizer(gc.AdamW(), loss_scaling=gc.LossScaling(initial=4))
    trainer = gc.Trainer(objective, gc.initialize(objective, X), optimizer)
    checkpoint, expected = Path(folder, "checkpoint.safetensors"), Path(folder, "checkpoint.npz")
    if action == "write":
        for _ in range(2):
            trainer.step(X, rate=0.1)
        trainer.save(checkpoint, {"note": "é"})
    else:
        assert trainer.load(checkpoint) == {"note": "é"} and trainer.steps == 2
    state = tensors(trainer)
    # The second loss depends on the optimiser's state, and both on the random key.
    losses = np.array([trainer.step(X, rate=0.1).item() for _ in range(2)])
    if action == "write":
        np.savez_compressed(expected, losses=losses, **state)
        return
    want = dict(np.load(expected))
    np.testing.assert_allclose(losses, want.pop("losses"), rtol=1e-4)
    for name, value in want.items():
        np.testing.assert_array_equal(state[name], value, name, strict=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
