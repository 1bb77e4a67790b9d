"""`tinygrad-xg run`, and the line for a notebook."""

import subprocess
import sys
import textwrap

import pytest
from click.testing import CliRunner

from tinygrad_xg.cli import main

TRAIN = """
import torch
import torch.nn as nn
from torch.utils.data import DataLoader, TensorDataset

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.out, self.sizes = nn.Linear(2, 8), nn.Linear(8, 2), []
    def forward(self, x):
        self.sizes.append(len(x))
        h = nn.functional.dropout(torch.tanh(self.hidden(x)), 0.1)
        return self.out(h)

torch.manual_seed(0)
X = torch.randn(64, 2)
model = Net()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x, y in DataLoader(TensorDataset(X, (X[:, 0] > 0).long()), batch_size=16, shuffle=True):
    loss = nn.CrossEntropyLoss()(model(x), y) + 0.01 * model.out.weight.pow(2).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("finished", loss.item(), model.sizes)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a script in this process, and then takes back the names that it was lent."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def invoke(source, *args):
        (tmp_path / "script.py").write_text(textwrap.dedent(source))
        return CliRunner().invoke(main, ["run", *args], catch_exceptions=False)

    yield invoke
    for name in [x for x in sys.modules if x.partition(".")[0] in ("torch", "torchvision")]:
        del sys.modules[name]


def test_a_script_has_its_arguments_neighbours_and_exit_status(tmp_path):
    (tmp_path / "layers.py").write_text("from torch.nn import functional as F")
    (tmp_path / "script.py").write_text(
        "import sys, torch.backends.cudnn, torch.nn.parallel, torchvision.transforms as T\n"
        "from torch.optim.lr_scheduler import StepLR\n"
        "from torch.utils.data.dataloader import DataLoader\n"
        "from layers import F\n"
        "print(__name__, sys.argv[1:], F.relu(torch.zeros(1)).log().item(), 'a' in '--check')\n"
        "sys.exit(3)"
    )
    command = [sys.executable, "-m", "tinygrad_xg", "run", tmp_path / "script.py", "-h", "--check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("__main__ ['-h', '--check'] -inf False\n", "")
    assert done.returncode == 3


def test_a_traceback_starts_in_the_script(run):
    result = run("import torch.fx", "script.py")
    assert result.exit_code == 1 and "tinygrad_xg has no torch.fx" in result.stderr
    assert result.stderr.splitlines()[1].startswith('  File "script.py", line 1')


def test_examining_the_first_step_leaves_the_run_as_it_was(run, tmp_path):
    plain = run(TRAIN, "script.py").output
    result = run(TRAIN, "script.py", "--check", "--explain", "page.html", "--diagnose")
    assert result.exit_code == 0 and result.output.endswith(plain)
    assert "model.hidden.weight" in result.output and "pass" in result.output
    assert "hidden.weight" in (tmp_path / "page.html").read_text("utf-8")


def test_check_notices_a_gradient_lost_inside_a_module(run):
    result = run(TRAIN.replace("self.out(h)", "self.out(h.data)"), "--check", "script.py")
    assert result.exit_code == 1 and "finished" not in result.output
    assert "model.hidden.weight" in result.output and "fail" in result.output


@pytest.mark.parametrize(("slope", "status"), [(2, 0), (3, 1)])
def test_check_of_a_function_with_no_module(run, slope, status):
    source = f"""
    import torch
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x
        @staticmethod
        def backward(ctx, grad):
            return grad * {slope} * ctx.saved_tensors[0]
    w = torch.tensor([1.0, 2.0], requires_grad=True)
    Square.apply(w.sin()).sum().backward()
    """
    result = run(source, "--check", "script.py")
    assert result.exit_code == status and ("Square" in result.output) == bool(status)


def test_check_of_a_module_that_carries_its_state(run):
    source = """
    import torch
    class Memory(torch.nn.Module):
        def __init__(self):
            self.cell, self.h = torch.nn.RNNCell(2, 3), torch.zeros(1, 3)
        def forward(self, x):
            self.h = self.cell(x, self.h)
            return self.h
    model = Memory()
    sum(model(torch.randn(1, 2)).sum() for _ in range(3)).backward()
    """
    assert run(source, "--check", "script.py").exit_code == 0


def test_diagnose_sees_the_scripts_optimizer(run):
    source = TRAIN.replace("SGD(model.parameters()", "SGD(model.out.parameters()")
    assert "not in the optimizer" in run(source, "--diagnose", "script.py").output.lower()


def test_diagnose_of_a_model_that_takes_its_targets_and_returns_its_loss(run):
    source = """
    import torch
    class Words(torch.nn.Embedding):
        def forward(self, words, targets=None):
            rows, length = words.size()
            return torch.nn.functional.cross_entropy(super().forward(words).mT, targets)
    model, words = Words(5, 5), torch.randint(5, (4, 3))
    optimizer = torch.optim.Adam(model.parameters(), 0.05)
    model(words, words).backward()
    optimizer.step()
    """
    result = run(source, "--diagnose", "script.py")
    assert result.exit_code == 0 and "No fault found" in result.output


def test_options_that_cannot_be_met(run):
    assert "never called backward" in run("pass", "--check", "script.py").stderr
    for page in ("script.py", "page.doc", "nowhere/page.html"):
        assert run(TRAIN, "--explain", page, "script.py").exit_code == 2


def test_the_real_pytorch_is_not_replaced_once_imported(run, monkeypatch):
    from tinygrad_xg import torch

    sys.modules["torch"] = sys
    with pytest.raises(RuntimeError, match="Restart"):
        torch.install()


@pytest.mark.system
def test_the_line_for_a_notebook():
    cell = "%load_ext tinygrad_xg.torch\nimport torch.nn\nprint(torch.ones(1, 2).max(1).indices)"
    done = subprocess.run([sys.executable, "-m", "IPython", "-c", cell], capture_output=True)
    assert b"tensor([0])" in done.stdout
