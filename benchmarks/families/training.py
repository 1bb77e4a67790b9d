"""Training: through `fit` (T, U, L), in plain loops (E, P), and what compiling costs (C)."""

from ..networks.scripts import SCRIPTS
from ..networks.workloads import WORKLOADS
from ..rows import Entry, Row

OURS, JAX, TORCH = (f"benchmarks.networks.in_{name}" for name in ("xg", "jax", "torch"))
SMALL, LARGE = ["T1", "T2", "T3", "T4"], ["T5", "T6", "T7", "T8", "T9", "T10"]
TARGETS = {"T3": 3, "T5": 1.4, "T6": 1.25, "T7": 3.6}  # The rest aim at 2.


def row(id: str, name: str, title: str, target: float, ours: Entry, *peers: Entry, **more) -> Row:
    # Adam divides by the gradient's size, which magnifies the rounding of the smallest gradients.
    single = WORKLOADS[name].dtype == "float32"
    tolerances = {"loss": 1e-5, "change": 1e-2} if single else {"loss": 1e-12, "change": 1e-9}
    return Row(id, title, target, ours, peers, tolerances, **more)


def jax(function: str, name: str) -> list[Entry]:
    labels = {"JAX": None, "JAX, 1 core": 1} if WORKLOADS[name].is_small else {"JAX": None}
    return [Entry(label, f"{JAX}:{function}", (name,), cores) for label, cores in labels.items()]


def torch_eager(name: str) -> Entry:
    return Entry("PyTorch", f"{TORCH}:eager", (name,))


def fit(name: str) -> Row:
    work, peers = WORKLOADS[name], jax("train", name)
    if work.batch == 1:  # It never wins, but it is what most people would measure.
        peers.append(Entry("JAX, default flags", f"{JAX}:train", (name, False)))
    # PyTorch is ten times behind on small dense networks. T1 to T4 show that; on the rest of them
    # we spare the run a minute of ageing, and the compilations.
    if not work.age:
        peers.append(torch_eager(name))
    if name in SMALL + LARGE or work.kind != "dense":
        peers.append(Entry("torch.compile", f"{TORCH}:compiled", (name,), slow=True))
    ours = Entry("fit", f"{OURS}:fit", (name,))
    return row(name, name, work.title, TARGETS.get(name, 2), ours, *peers, flops=work.flops)


def loop(name: str, target: float) -> Row:
    ours, title = Entry("loop", f"{OURS}:loop", (name,)), f"a plain loop, {name}"
    return row(f"E.{name}", name, title, target, ours, torch_eager(name))


def script(name: str) -> Row:
    ours, peer = (
        Entry(label, f"benchmarks.networks.scripts:{function}", (name,))
        for label, function in [("loop", "ours"), ("PyTorch", "pytorch")]
    )
    title, target, *_ = SCRIPTS[name]
    return Row(f"P.{name}", title, target, ours, (peer,), {"loss": 1e-4, "weights": 1e-4})


def step(name: str) -> Row:
    ours = Entry("compile", f"{OURS}:step", (name,))
    return row(f"C1.{name}", name, f"a compiled step a call, {name}", 1, ours, *jax("step", name))


def first_call(name: str, target: float) -> Row:
    ours, peer = (
        Entry(label, f"{module}:first_call", (name,), repeats=3)
        for label, module in [("fit", OURS), ("JAX", JAX)]
    )
    return row(f"C2.{name}", name, f"time to compile, {name}", target, ours, peer)


def new_process(name: str) -> Row:
    entries = (
        Entry(label, f"{module}:one_epoch", (name,), repeats=3, whole_process=True)
        for label, module in [("fit", OURS), ("JAX", JAX), ("PyTorch", TORCH)]
    )
    return row("C3", name, f"a new process to a trained {name}", 2, *entries)


ROWS = [
    *map(fit, WORKLOADS),
    *(loop(name, 4) for name in SMALL),
    *(loop(name, 2) for name in [*LARGE[2:], "U3", "U4"]),
    *(loop(name, 1) for name in LARGE[:2]),
    *map(script, SCRIPTS),
    *map(step, SMALL),
    *(first_call(name, 1) for name in SMALL + LARGE[:2]),
    *(first_call(name, 0.5) for name in LARGE[2:]),
    new_process("T1"),
]
