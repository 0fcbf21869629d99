"""Gradients, layers, optimisers and checkpoints, as far as the bindings add to the C++ tests."""

import copy
import gc as collector
import weakref

import graphc as gc
import numpy as np
import pytest
from harness import assert_matches

RNG = np.random.default_rng(0)
X = RNG.standard_normal((7, 3), np.float32)
W = RNG.standard_normal((3, 2), np.float32)
LABELS = (X[:, 0] > 0).astype(np.int32)


def test_grad_over_nests():
    def loss(weights, x, *, scale):
        y = x @ weights["layer"][0] + weights["layer"][1] * weights["count"]
        return gc.sum(y * y) * scale, {"y": y}

    weights = {"layer": [gc.tensor(W), 0.5], "count": 2}
    y = X @ W + 1
    (value, _), gradients = gc.read(gc.value_and_grad(loss)(weights, X, scale=3))
    assert_matches(value, (y * y).sum() * 3)
    assert_matches(gradients["layer"][0], 6 * X.T @ y)
    assert_matches(gradients["layer"][1], 12 * y.sum())

    traced, extra = gc.read(gc.jit(gc.grad(loss))(weights, X, scale=3))
    assert_matches(traced["layer"][0], 6 * X.T @ y)
    assert_matches(extra["y"], y)
    assert gc.grad(lambda x: x * x * gc.stop_gradient(x))(3.0).item() == 18


def test_grad_through_indexing():
    def loss(x):
        x[0, 1:] = x[1, :2] * 5
        return x[[0, 0, 2], [1, 1, 0]].sum()

    want = np.zeros_like(X)
    want[1, 0], want[2, 0] = 10, 1
    assert_matches(gc.grad(loss)(X).numpy(), want)


def test_grad_mistakes():
    with pytest.raises(TypeError, match="must return a tensor"):
        gc.grad(lambda x: {"loss": x.sum()})(X)
    with pytest.raises(TypeError, match="must hold tensors or floats"):
        gc.grad(lambda x: x)(3)
    with pytest.raises(gc.Error, match=r"\[7, 3\]"):
        gc.grad(lambda x: x)(X)
    with pytest.raises(ZeroDivisionError):
        gc.grad(gc.custom_gradient(gc.sum, lambda *lists: 1 / 0))(X)


def test_custom_gradient():
    rounded = gc.custom_gradient(
        lambda x, y: gc.round(x) + y, lambda inputs, outputs, back: (back[0] * inputs[1], None)
    )
    first, second = gc.read(gc.grad(lambda pair: rounded(*pair).sum() * 2)((X, X + 1)))
    assert_matches(first, 2 * (X + 1))
    assert not second.any()


@pytest.mark.parametrize(
    ("rule", "name", "settings"),
    [
        (gc.Sgd(momentum=0.8, nesterov=True), "SGD", {"momentum": 0.8, "nesterov": True}),
        (gc.Adam(beta1=0.5, beta2=0.7, epsilon=0.1), "Adam", {"betas": (0.5, 0.7), "eps": 0.1}),
        (gc.AdamW(), "AdamW", {}),
    ],
    ids=["sgd", "adam", "adamw"],
)
def test_optimizers_against_torch(rule, name, settings):
    torch = pytest.importorskip("torch")
    w, b = (torch.tensor(value, requires_grad=True) for value in (W, X))
    groups = [{"params": [w]}, {"params": [b], "lr": 0.05, "weight_decay": 0.3}]
    theirs = getattr(torch.optim, name)(groups, lr=0.1, **settings)
    ours = gc.Optimizer(rule, clip_norm=2, groups=[gc.ParameterGroup("b*", 0.5, weight_decay=0.3)])
    state = gc.TrainingState({"w": gc.tensor(W), "b": gc.tensor(X)})
    ours.start(state)

    @gc.jit
    def step(state, rate):
        ours.update(state, {name: x * x for name, x in state.parameters.items()}, rate)
        return state

    for _ in range(3):
        state = step(state, 0.1)
        w.grad, b.grad = w.detach() ** 2, b.detach() ** 2
        torch.nn.utils.clip_grad_norm_([w, b], 2)
        theirs.step()
    assert_matches(gc.read(state.parameters), {"w": w.detach(), "b": b.detach()})


def test_layers_and_losses_against_torch(tmp_path):
    torch = pytest.importorskip("torch")
    nn, f = torch.nn, torch.nn.functional
    torch.manual_seed(0)
    window = {"stride": 2, "padding": 1, "dilation": 2, "groups": 2}
    theirs = nn.ModuleDict(
        {
            "words": nn.Embedding(9, 6),
            "convs": nn.Sequential(
                nn.Conv1d(4, 8, 2, bias=False, **window),
                nn.BatchNorm1d(8, eps=0.3),
                nn.ConvTranspose1d(8, 4, 2, output_padding=1, **window),
            ),
            "mix": nn.MultiheadAttention(6, 2, batch_first=True),
            "norm": nn.LayerNorm(6, eps=0.2),
            "head": nn.Linear(6, 5),
        }
    ).eval()
    gc.save_safetensors(tmp_path / "theirs", theirs.state_dict())

    def network(net, words):
        x = net.embedding("words", words, 9, 6)
        y = net["convs"].batch_norm(
            "1", net.conv("convs.0", x, 8, 2, bias=False, **window), epsilon=0.3
        )
        y = net.conv_transpose("convs.2", y, 4, 2, output_padding=1, **window)[..., :6]
        x = net.layer_norm("norm", net.attention("mix", x, 2, memory=y), 0.2)
        return net.linear("head", net.dropout(x, 0.5), 5)

    words = torch.randint(9, (3, 4))
    state = gc.initialize(network, words)
    assert gc.load_weights(tmp_path / "theirs", state) == []
    got = network(gc.Layers(state, "evaluate"), words)
    with torch.no_grad():
        x = theirs.words(words)
        y = theirs.convs(x)[..., :6]
        want = theirs.head(theirs.norm(theirs.mix(x, y, y)[0]))
    labels, target = torch.randint(4, (3, 5)), torch.rand(3, 4, 5)
    options = {"label_smoothing": 0.1, "ignore_index": 2, "reduction": "sum"}
    pairs = [
        (got, want),
        (gc.cross_entropy(got, labels, **options), f.cross_entropy(want, labels, **options)),
        (gc.bce_with_logits(got, target), f.binary_cross_entropy_with_logits(want, target)),
        (gc.mse_loss(got, target, "keep"), f.mse_loss(want, target, reduction="none")),
        (gc.l1_loss(got, target), f.l1_loss(want, target)),
        (gc.huber_loss(got, target, 0.3), f.huber_loss(want, target, delta=0.3)),
    ]
    for ours, (_, expected) in zip(gc.read([pair[0] for pair in pairs]), pairs, strict=True):
        assert_matches(ours, expected)


def objective(net, x, labels):
    gain = net.parameter("gain", (2,), lambda key, shape: gc.ones(shape))
    logits = net.linear("head", x, 2) * gain
    return {"loss": gc.cross_entropy(logits, labels), "hits": (logits.argmax(1) == labels).sum()}


def make_trainer(seed=0):
    state = gc.initialize(objective, X, LABELS, seed=seed)
    return gc.Trainer(objective, state, gc.Optimizer(gc.Adam()))


def test_a_trainer_learns_and_resumes(tmp_path):
    trainer, rate = make_trainer(), gc.schedules.warm_up(2, gc.schedules.cosine(0.4, 40))
    assert [rate(0), rate(1), rate(42)] == [0.2, 0.4, 0]
    start = copy.deepcopy(trainer.state)
    losses = [trainer.step(X, LABELS, rate=rate(step))["loss"] for step in range(30)]
    assert losses[-1].item() < 0.2 * losses[0].item()
    assert trainer.evaluate(X, LABELS)["hits"].item() == len(X)

    trainer.save(tmp_path / "run", {"note": "é"})
    resumed = make_trainer(seed=1)
    assert resumed.load(tmp_path / "run") == {"note": "é"} and resumed.steps == 30
    for each in (trainer, resumed):
        each.step(X, LABELS, rate=0.1)
    assert_matches(*gc.read(resumed.state.parameters, trainer.state.parameters))

    trainer.state = start
    assert_matches(*gc.read(trainer.evaluate(X, LABELS)["loss"], losses[0]))
    trainer.state.parameters["gain"] = np.zeros(2)
    assert_matches(trainer.evaluate(X, LABELS)["loss"].numpy(), np.log(np.float32(2)))


def test_a_trainer_in_a_cycle_is_collected():
    class Owner:
        def objective(self, *arguments):
            return objective(*arguments)

    owner = Owner()
    owner.trainer = gc.Trainer(owner.objective, make_trainer().state, gc.Optimizer(gc.Sgd()))
    alive = weakref.ref(owner)
    del owner
    collector.collect()
    assert alive() is None


def test_rows_and_checkpoints(tmp_path):
    state = gc.TrainingState({"points": gc.tensor(X)})
    gc.Optimizer(gc.Sgd(momentum=0.9)).start(state)
    gc.append_rows(state, "points", X[:2] + 1)
    gc.keep_rows(state, "points", [8, 0])
    gc.save_checkpoint(tmp_path / "run", state, 5, {"a": "b"})
    loaded, steps, metadata = gc.load_checkpoint(tmp_path / "run")
    assert (steps, metadata) == (
        5,
        {"a": "b"},
    ) and loaded.optimizer.keys() == state.optimizer.keys()
    assert_matches(loaded.parameters["points"].numpy(), np.stack([X[1] + 1, X[0]]))

    gc.save_safetensors(tmp_path / "plain", {"b": gc.tensor(W), "a": X.T, "c": gc.tensor(LABELS)})
    assert_matches(gc.load_safetensors(tmp_path / "plain").arrays, {"a": X.T, "b": W, "c": LABELS})
    with pytest.raises(TypeError, match=r"save_safetensors: arrays\['a'\]"):
        gc.save_safetensors(tmp_path / "plain", {"a": "text"})


def test_cross_entropy_of_extreme_and_ignored_rows():
    logits = np.array([[-1e9] * 3, [-np.inf] * 3], np.float32)
    slope = gc.grad(lambda x: gc.cross_entropy(x, gc.tensor([0, -100])))(gc.tensor(logits))
    assert_matches(slope.numpy(), np.array([[-2 / 3, 1 / 3, 1 / 3], [0] * 3], np.float32))


def test_an_overflow_leaves_running_statistics_alone():
    def loss(net, x):
        return (net.batch_norm("norm", net.linear("first", x, 4)) ** 3).mean()

    optimizer = gc.Optimizer(gc.Sgd())
    trainer = gc.Trainer(loss, gc.initialize(loss, X), optimizer, precision=gc.float16)
    trainer.step(X * 1e6, rate=0.1)
    assert np.array_equal(trainer.state.buffers["norm.running_var"].numpy(), np.ones(4))


@pytest.mark.parametrize("image", [0, 7])
def test_batch_statistics_survive_a_peak_in_the_centre(image):
    x = np.zeros((16, 1, 128, 128), np.float32)
    x[image, 0, 63:65, 64] = 77.7
    state = gc.initialize(lambda net, x: net.batch_norm("norm", x), gc.tensor(x))
    got = gc.Layers(state, "train").batch_norm("norm", gc.tensor(x)).numpy()
    wide = x.astype(np.float64)
    assert_matches(got, ((wide - wide.mean()) / np.sqrt(wide.var() + 1e-5)).astype(np.float32))


def test_parts_of_a_filter_gradient_may_exceed_f16():
    x = gc.tensor(np.full((2, 1, 32, 32), 200, np.float16))
    signs = gc.tensor(np.array([1, -1], np.float32).reshape(2, 1, 1, 1))
    w = gc.tensor(np.ones((1, 1, 1, 1), np.float16))
    assert gc.grad(lambda w: (gc.conv(x, w) * signs).sum())(w).numpy() == 0


def test_cross_entropy_stores_no_wide_logits():
    x, w = gc.tensor(np.ones((128, 32), np.float16)), gc.tensor(np.ones((32, 301), np.float16))
    labels = gc.tensor(np.ones(128, np.int64))
    step = gc.value_and_grad(lambda p: gc.cross_entropy(p[0] @ p[1], labels))([x, w])
    kernels = [line for line in gc.explain(step, "optimized").splitlines() if "fusion" in line]
    assert "128x301xf16" in "".join(kernels) and "128x301xf32" not in "".join(kernels)


RULES = {"sgd": gc.Sgd(momentum=0.9), "adam": gc.Adam(), "frozen": gc.Adam()}


def _trainer_for(phase, state):
    def objective(net, x):
        return gc.square((net.parameter("w") + net.parameter("h")) * x - 1).sum()

    groups = [gc.ParameterGroup("w", 0)] * (phase == "frozen")
    return gc.Trainer(objective, state, gc.Optimizer(RULES[phase], groups=groups))


def _zeros():
    return gc.TrainingState({name: gc.zeros(3) for name in "wh"})


@pytest.mark.parametrize(
    "phases", ["frozen adam", "sgd adam", "adam frozen adam", "adam sgd adam sgd"]
)
def test_moments_that_begin_late_or_pause_against_torch(phases):
    torch = pytest.importorskip("torch")
    w, h = (torch.zeros(3, requires_grad=True) for _ in "wh")
    adam, sgd = torch.optim.Adam([w, h], 0.01), torch.optim.SGD([w, h], 0.01, momentum=0.9)
    state = _zeros()
    for phase in phases.split():
        trainer = _trainer_for(phase, state)
        w.requires_grad_(phase != "frozen")
        for x in X:
            trainer.step(x, rate=0.01)
            adam.zero_grad()
            ((w + h) * torch.tensor(x) - 1).square().sum().backward()
            (sgd if phase == "sgd" else adam).step()
        state = trainer.state
        assert_matches(state.parameters["w"].numpy(), w.detach().numpy())
        assert_matches(state.parameters["h"].numpy(), h.detach().numpy())


def test_own_steps_are_kept_only_where_needed_and_survive(tmp_path):
    def own_steps(trainer):
        return {k: x.item() for k, x in trainer.state.optimizer.items() if k.startswith("step.")}

    frozen = _trainer_for("frozen", _zeros())
    assert not own_steps(_trainer_for("adam", frozen.state))
    for x in X:
        frozen.step(x, rate=0.01)
    first, second = _trainer_for("adam", frozen.state), _trainer_for("adam", _zeros())
    first.step(X[0], rate=0.01)
    first.save(tmp_path / "run.safetensors")
    second.load(tmp_path / "run.safetensors")
    for trainer in (first, second):
        gc.keep_rows(trainer.state, "w", [2, 1, 0])
        trainer.step(X[1], rate=0.01)
        assert own_steps(trainer) == {"step.w": 2}
    assert first.state.parameters["w"].tolist() == second.state.parameters["w"].tolist()


def test_optimizers_that_take_turns_on_one_state():
    state = _zeros()
    both = [gc.Optimizer(gc.Adam(), groups=[gc.ParameterGroup(name, 0)]) for name in "wh"]
    for optimizer in both:
        optimizer.start(state)
    for optimizer in both * 3:
        optimizer.update(state, {name: gc.ones(3) for name in "wh"}, 1.0)
    for parameter in state.parameters.values():
        assert_matches(parameter.numpy(), np.full(3, -3, np.float32))
