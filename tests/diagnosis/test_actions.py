"""The patch that each action makes of programs as people write them. `test_proofs.py` has what the patches do."""

import subprocess
from functools import partial

import pytest

from tracepage.diagnosis.cause import setting_names
from tracepage.diagnosis.patching import patch_for
from tracepage.diagnosis.topics import CURES
from tracepage.inputs.source_files import find_under
from tracepage.model.compile import Function
from tracepage.model.finding import Diagnosis, Finding, Kind, Severity
from tracepage.model.stack import Frame
from tracepage.source_code.files import SourceCode


@pytest.fixture
def patch(tmp_path):
    """The line at fault ends in `#!`, and the compiled function is `f`, or the `forward` of `Net`."""

    def make(cure, text, **blanks):
        lines = text.split("\n")
        at_fault = next((number for number, line in enumerate(lines, 1) if "#!" in line), 1)
        name = "forward" if "def forward" in text else "f"
        start = next((number for number, line in enumerate(lines, 1) if f"def {name}(" in line), 1)
        (tmp_path / "train.py").write_bytes(text.replace("#!", "").encode())
        place = Frame("/project/train.py", at_fault, name, lines[at_fault - 1].replace("#!", ""))
        compiled = Function(id="f", lineage=(), place=Frame(place.file, start, name), class_name="Net")
        finding = Finding(
            kind=Kind.GRAPH_BREAK,
            severity=Severity.WARNING,
            diagnosis=Diagnosis(blanks=blanks),
            evidence=None,
            plain_identity="",
            function=compiled,
            place=place,
        )
        return patch_for(finding, CURES[cure], SourceCode(partial(find_under, tmp_path), lambda: [place]))

    return make


@pytest.fixture
def patched(patch):
    def make(cure, text, **blanks):
        made = patch(cure, text, **blanks)
        return made and "".join(made.texts.values())

    return make


def in_f(body):
    return "import torch\ndef f(x, t):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


EDITS = [
    ("guard-the-print", "print(x)#!  # why", "if not torch.compiler.is_compiling():\n    print(x)  # why"),
    (
        "guard-the-print",
        "print(#!\n    x,  # the input\n)\nreturn x",
        "if not torch.compiler.is_compiling():\n    print(\n        x,  # the input\n    )\nreturn x",
    ),
    (
        "guard-the-logging-call",
        "v = t.item()#!\nlog.info('%f', v)\nreturn x",
        "if not torch.compiler.is_compiling():\n    v = t.item()\n    log.info('%f', v)\nreturn x",
    ),
    ("guard-the-print", "if t is None: print(x)#!", None),
    ("guard-the-print", "print(x.add_(1))#!", None),
    ("guard-the-print", "print(y := x * 2)#!\nreturn y", None),
    ("guard-the-print", "return print(x)#!", None),
    ("remove-the-explicit-break", "torch._dynamo.graph_break()#!\nreturn x", "return x"),
    ("remove-the-explicit-break", "if t:\n    torch._dynamo.graph_break()#!", "if t:\n    pass"),
    ("guard-the-print", "print(self.norm(x).mean())#!", None),
    ("guard-the-print", "print(next(t))#!", None),
    ("guard-the-print", "print(x, file=results)#!", None),
    ("guard-the-print", "v = t.item()\nprint(v)#!\nv += 1", None),
    ("guard-the-print", "global v\nv = t.item()#!\nprint(v)", None),
    ("detach-the-value", "steps.append(s.step.item())#!", "steps.append(s.step.detach().clone())"),
    ("detach-the-value", "v = t.item()#!\nv += 1\nreturn x * v", "v = t.detach().clone()\nv += 1\nreturn x * v"),
    ("detach-the-value", "return x * (1 - float(t > 0))#!", None),
    ("detach-the-value", "return x * round(t.item(), 2)#!", None),
    ("detach-the-value", "return [x] * t.item()#!", None),
    ("assert-async", "if math.isnan(t.item()):#!\n    raise ValueError", None),
    ("assert-async", "if t > 0:#!\n    raise StopIteration", None),
    ("assert-async", "try:\n    assert t > 0#!\nfinally:\n    pass", None),
    ("assert-async", "if t > 0:#!\n    raise KeyError\ntry:\n    g()\nexcept KeyError:\n    pass", None),
    ("use-cond", "s = 1.0\nif t > 0:#!\n    s = t.mean()\nreturn x * s", None),
    ("use-cond", "return x if t > 0 else -1#!", None),
    ("use-cond", "g = torch.relu if t > 0 else torch.tanh#!\nreturn g(x)", None),
    ("use-cond", "return x + (past.pop() if t > 0 else x)#!", None),
    ("use-cond", "n = x.shape[0] if t > 0 else k#!", None),
    ("use-cond", "for _ in r:\n    x = x + m\n    if t > 0:#!\n        m = x * 2\n        x = m + 1", None),
    ("use-cond", "for _ in r:\n    if t > 0:#!\n        m = m * 2\n        x = m + 1", None),
    ("remove-the-explicit-break", "stop()#!", None),
    ("detach-the-value", "s.é = (x + t).item()#!", "s.é = (x + t).detach()"),
    ("detach-the-value", "return x / float(x.max() - t)#!", "return x / (x.max() - t).detach()"),
    ("detach-the-value", "return float(x) / float(scale)#!", None),
    ("detach-the-value", "v = t.item()#!\nreturn json.dumps(v)", None),
    ("detach-the-value", "return x / int(t)#!", None),
    (
        "assert-async",
        "if not x.isfinite().all():#!  # early\n    raise ValueError('a \"bad\" x')",
        '# early\ntorch._assert_async(x.isfinite().all(), "a \\"bad\\" x")',
    ),
    (
        "assert-async",
        "if x.max().item() > 9:#!\n    raise Big",
        'torch._assert_async(~(x.max() > 9), "~(x.max() > 9)")',
    ),
    (
        "assert-async",
        "bad = x.isnan().sum()\nif bad:#!\n    raise ValueError(f'{bad} NaNs')",
        'bad = x.isnan().sum()\ntorch._assert_async(torch.logical_not(bad), "... NaNs")',
    ),
    ("assert-async", "if checks and x.isnan().any():#!\n    raise ValueError", None),
    ("assert-async", "if x.isnan().any():#!\n    save(x)\n    raise ValueError", None),
    ("assert-async", "assert torch.equal(x, t)#!", None),
    ("assert-async", "assert 0 < t < 1#!", None),
    (
        "use-cond",
        "if t > 0:#!\n    return x\nreturn x.cos()",
        "return torch.cond(t > 0, lambda: x.clone(), lambda: x.cos(), ())",
    ),
    (
        "use-cond",
        "return (x.sin() if bool(t) else x.view(-1)) * 2#!",
        "return (torch.cond(t, lambda: x.sin(), lambda: x.view(-1).clone(), ())) * 2",
    ),
    ("use-where", "if t > 0:#!\n    x = x * 2\nreturn x", "x = torch.where(t > 0, x * 2, x)\nreturn x"),
    ("use-where", "if t > 0:#!\n    y = x * 2\n    x = y\nreturn x", None),
    ("use-cond", "if t > 0:#!\n    y = x * 2\n    x = y + 1\nreturn x + y", None),
    ("use-cond", "if t > 0:#!\n    x += 1\nreturn x", None),
    ("use-cond", "if t > 0:#!\n    x = x.relu_()\nreturn x", None),
    ("use-cond", "if t > 0:#!\n    self.x = x\nreturn x", None),
    ("use-cond", "if t > 0:#!\n    a = x\nelse:\n    b = x\nreturn x", None),
    ("use-cond", "if t > 0:#!\n    return None\nreturn x", None),
    (
        "use-cond",
        "if x is None:\n    x = t\nelif t > 0:#!\n    x = x * 2\nreturn x",
        "if x is None:\n    x = t\nelse:\n    x = torch.cond(t > 0, lambda: x * 2, lambda: x.clone(), ())\nreturn x",
    ),
    ("use-cond", "n = t.item()#!\nif n > 0:\n    x = x * 2\nreturn x[:n]", None),
    ("use-cond", "if t > 0:#!\n    y = x * 2\nreturn x", None),
    (
        "use-cond",
        "if t > 0:#!\n    x = x * 2\nelif t < -1:\n    x = x * 3\nreturn x",
        "x = torch.cond(t > 0, lambda: x * 2, lambda: torch.cond(t < -1, lambda: x * 3, lambda: x.clone(), ()), ())\n"
        "return x",
    ),
    (
        "use-cond",
        "if t > 0:#!\n    return x * 2\nif t < -1:\n    return x * 3\nreturn -x",
        "return torch.cond(t > 0, lambda: x * 2, lambda: torch.cond(t < -1, lambda: x * 3, lambda: -x, ()), ())",
    ),
    ("use-cond", "if t > 0:#!\n    x = x * 2\nelif t.item() < 0:\n    x = x * 3\nreturn x", None),
    ("use-cond", "if t > 0:#!\n    x = x * 2\nelif t < 0:\n    y = x * 3\nreturn x", None),
    ("use-cond", "if t > 0:#!\n    return x * 2\nif t < -1:\n    return x * 3", None),
    ("use-cond", "if x is None:\n    return t\nelif t > 0:#!\n    return x * 2\nreturn x", None),
    (
        "assert-async",
        "if x.isnan().any() or not x.max() < 9:#!\n    raise ValueError('bad')",
        'torch._assert_async(~(x.isnan().any() | (~(x.max() < 9))), "bad")',
    ),
    (
        "assert-async",
        "if x is None:\n    x = t\nelif t > 0:#!\n    raise ValueError('bad')",
        'if x is None:\n    x = t\nelse:\n    torch._assert_async(~(t > 0), "bad")',
    ),
    (
        "assert-async",
        "assert torch.allclose(x, t, atol=1), 'far'#!",
        'torch._assert_async(torch.isclose(x, t, atol=1).all(), "far")',
    ),
    ("assert-async", "assert x.dim() == 2 and x.max() < 9#!", None),
    ("compare-as-tensors", "return x * torch.equal(x + 1, t)#!", "return x * ((x + 1) == t).all()"),
    ("compare-as-tensors", "return x * x.equal(t)#!", "return x * (x == t).all()"),
    ("compare-as-tensors", "return x * x.allclose(t)#!", "return x * x.isclose(t).all()"),
    ("compare-as-tensors", "return x * (1 - torch.equal(x, t))#!", None),
    ("compare-as-tensors", "return torch.equal(x, t)#!", None),
    ("mask-with-where", "return x[x > 0].sum()#!", "return torch.where(x > 0, x, 0).sum()"),
    (
        "mask-with-where",
        "m = ~x.isnan()\nreturn 1 / x[m].mean()#!",
        "m = ~x.isnan()\nreturn 1 / (torch.where(m, x, 0).sum() / m.sum())",
    ),
    ("mask-with-where", "return x[t > 0].sum()#!", None),
    ("mask-with-where", "m = x > 0\nx = t(x)\nreturn x[m].sum()#!", None),
    ("mask-with-where", "return x[x > 0].sum(0)#!", None),
    ("work-out-of-place", "y = x.exp()#!\ny += t\nreturn y", "y = x.exp()\ny = y + t\nreturn y"),
    ("work-out-of-place", "return F.relu(x.exp(), inplace=True)#!", "return F.relu(x.exp(), inplace=False)"),
    ("work-out-of-place", "y = x.exp()#!\nF.relu(y, inplace=True)\nreturn y", None),
    ("work-out-of-place", "y = x.exp()#!\nz = F.relu(y, inplace=True)\nreturn y + z", None),
    ("work-out-of-place", "y = x.exp()#!\nz = y\ny += t\nreturn z", None),
    (
        "take-the-time-outside",
        "a = time.time()#!\nx = x * 2\nb = time.time() - a\nprint(f'{b:.1f} s')\nreturn x",
        "if not torch.compiler.is_compiling():\n    a = time.time()\nx = x * 2\n"
        "if not torch.compiler.is_compiling():\n    b = time.time() - a\n    print(f'{b:.1f} s')\nreturn x",
    ),
    ("take-the-time-outside", "a = time.time()#!\nreturn x, time.time() - a", None),
    ("take-the-time-outside", "a = time.time()#!\ntimes.append(time.time() - a)", None),
]


@pytest.mark.parametrize(("cure", "before", "after"), EDITS)
def test_an_edit_is_made_or_refused(patched, cure, before, after):
    assert patched(cure, in_f(before)) == (after and in_f(after))


@pytest.mark.parametrize(
    ("cure", "before", "after"),
    [
        ("pass-dynamic-true", "@torch.compile\ndef f(): ...", "@torch.compile(dynamic=True)\ndef f(): ..."),
        ("pass-dynamic-true", "g = torch.compile(f)", "g = torch.compile(f, dynamic=True)"),
        ("pass-dynamic-true", "net.compile()", "net.compile(dynamic=True)"),
        ("pass-dynamic-true", "torch.compile(f, mode=m)", "torch.compile(f, mode=m, dynamic=True)"),
        ("pass-dynamic-true", "torch.compile(f, dynamic=None)", "torch.compile(f, dynamic=True)"),
        ("pass-dynamic-true", "torch.compile(g)\ntorch.compile(f)", "torch.compile(g)\ntorch.compile(f, dynamic=True)"),
        (
            "pass-dynamic-true",
            "def forward(): ...\na = Net()\nb = Loss()\ntorch.compile(b)\ntorch.compile(a)",
            "def forward(): ...\na = Net()\nb = Loss()\ntorch.compile(b)\ntorch.compile(a, dynamic=True)",
        ),
        (
            "pass-dynamic-true",
            "from torch import compile as c\nc(f)",
            "from torch import compile as c\nc(f, dynamic=True)",
        ),
        ("pass-dynamic-true", "torch.compile(g)\ntorch.compile(h)", None),
        ("pass-dynamic-true", "torch.compile(f, **options)", None),
        ("pass-dynamic-true", "torch.compile(f, dynamic=True)", None),
        ("pass-dynamic-true", "re.compile(f)", None),
        ("pass-dynamic-true", "net.compile(optimizer='adam')", None),
        ("pass-dynamic-true", "torch.compile(\n  (f),  # a\n)", "torch.compile(\n  (f), dynamic=True,  # a\n)"),
        ("drop-dynamic-false", "torch.compile(f, dynamic=True)", None),
        ("drop-dynamic-false", "torch.compile(dynamic=False, *[f])", None),
        ("turn-off-the-kv-cache", "def f(): ...\ntorch.compile(f)", None),
        ("turn-off-the-kv-cache", "layer = net.layers[0]\ntorch.compile(layer)", None),
        (
            "tensor-learning-rate",
            "torch.optim.SGD(m.parameters(), 1)",
            "torch.optim.SGD(m.parameters(), torch.tensor(1.0))",
        ),
        ("tensor-learning-rate", "torch.optim.SGD([{'params': p, 'lr': 0.1}, {'params': q}], lr=0.2)", None),
        ("tensor-learning-rate", "torch.optim.SGD(groups_of(m), lr=0.2)", None),
        ("tensor-learning-rate", "o = torch.optim.SGD(m.parameters(), 0.2)\nfirst = o.param_groups[0]['lr']", None),
        ("pass-a-contiguous-copy", "@torch.compile\ndef f(x): ...\nf(None)", None),
        ("pass-a-contiguous-copy", "@torch.compile\ndef f(x): return x is None\nf(mask)", None),
        ("exclude-the-layer", "class Net:\n  def forward(self, x):\n    return self.__gru(x)#!", None),
        ("capture-scalar-outputs", "if fast:\n  torch._dynamo.config.capture_scalar_outputs = False", None),
        ("capture-scalar-outputs", "torch._dynamo.config.capture_scalar_outputs = debug = False", None),
        ("name-the-dynamic-source", "torch.compiler.config.dynamic_sources = 'y'", None),
        ("ignore-the-logging-method", "from transformers.utils import logging", None),
        (
            "raise-the-recompile-limit",
            "torch._dynamo.config.cache_size_limit = 4",
            "torch._dynamo.config.cache_size_limit = 16",
        ),
        ("use-cuda-graphs", "torch.compile(f, options=o)", None),
        ("skip-module-guards", "torch.compile(f, mode=m)", None),
        ("drop-dynamic-false", "@torch.compile(dynamic=False)\ndef f(): ...", "@torch.compile\ndef f(): ..."),
        ("drop-dynamic-false", "torch.compile(f, dynamic=False, mode=m)", "torch.compile(f, mode=m)"),
        ("drop-dynamic-false", "net.compile(dynamic=False, mode=m)", "net.compile(mode=m)"),
        ("drop-dynamic-false", "torch.compile(\n    f,\n    dynamic=False,\n)", "torch.compile(\n    f,\n)"),
        ("drop-dynamic-false", "torch.compile(\n  f,\n  dynamic=False,  # a\n)", "torch.compile(\n  f,\n  # a\n)"),
        (
            "drop-dynamic-false",
            "import functools\nc = functools.partial(torch.compile, dynamic=False)",
            "import functools\nc = functools.partial(torch.compile)",
        ),
        ("drop-dynamic-false", "torch.compile(f)\ntorch.compile(g, dynamic=False)", None),
        (
            "turn-off-the-kv-cache",
            "# Speed.\nnet.forward = torch.compile(net.forward)",
            "net.config.use_cache = False\n# Speed.\nnet.forward = torch.compile(net.forward)",
        ),
        (
            "turn-off-the-kv-cache",
            "self.net = torch.compile(load())",
            "self.net = torch.compile(load())\nself.net.config.use_cache = False",
        ),
        ("turn-off-the-kv-cache", "train(torch.compile(load()))", None),
        (
            "turn-off-the-kv-cache",
            "a = TrainingArguments(torch_compile=True)\nTrainer(model=net, args=a).train()",
            "a = TrainingArguments(torch_compile=True)\nnet.config.use_cache = False\n"
            "Trainer(model=net, args=a).train()",
        ),
        ("turn-off-the-kv-cache", "Trainer(model=net, args=a).train()", None),
        (
            "turn-off-the-kv-cache",
            "a = Accelerator(dynamo_backend=b)\no = SGD(net.parameters())\no, net = a.prepare(o, net)",
            "a = Accelerator(dynamo_backend=b)\no = SGD(net.parameters())\nnet.config.use_cache = False\n"
            "o, net = a.prepare(o, net)",
        ),
        ("turn-off-the-kv-cache", "net, o = Accelerator().prepare(net, o)", None),
        (
            "tensor-learning-rate",
            "from torch import optim\no = optim.SGD([{'params': p, 'lr': a.lr / 2}], lr=a.lr)\nlog['lr'] = 1",
            "from torch import optim\no = optim.SGD([{'params': p, 'lr': torch.tensor(a.lr / 2)}], "
            "lr=a.lr)\nlog['lr'] = 1",
        ),
        ("tensor-learning-rate", "torch.optim.SGD(a.parameters(), 1)\ntorch.optim.SGD(b.parameters(), 1)", None),
        ("tensor-learning-rate", "torch.optim.Adam(m.parameters())", None),
        (
            "pass-a-contiguous-copy",
            "class Net:\n  def forward(self, t, x): ...\nnet = torch.compile(Net())\nnet(a, b + c)\nnet(a, x=b)",
            "class Net:\n  def forward(self, t, x): ...\nnet = torch.compile(Net())\nnet(a, (b + c).contiguous())\n"
            "net(a, x=b.contiguous())",
        ),
        ("pass-a-contiguous-copy", "@torch.compile\ndef f(x): ...\nf(*batch)", None),
        (
            "exclude-the-layer",
            "class Net:\n  def forward(self, x):\n    y, _ = self.gru(x)#!\n    return y",
            "@torch.compiler.disable\ndef gru_uncompiled(self, x):\n  return self.gru(x)\n\n\n"
            "class Net:\n  def forward(self, x):\n    y, _ = gru_uncompiled(self, x)\n    return y",
        ),
        ("exclude-the-layer", "class Net:\n  def forward(self, x):\n    return self.head(self.gru(x)[0])#!", None),
    ],
)
def test_a_change_elsewhere_is_made_or_refused(patched, cure, before, after):
    blanks = {"of": "x", "source": "x", "what": "info", "higher": 16, **setting_names((2, 13))}
    assert patched(cure, f"import torch\n{before}\n", **blanks) == (after and f"import torch\n{after}\n")


F = "@torch.compile\ndef f(x, n):\n  return x / n\n"
NET = "class Net:\n  def __init__(self, args):\n    self.n = {}\n"
NET += "  def forward(self, x):\n    {}\n    return x / self.n#!\n"
STEP = "def step(x):\n  return x * 2\n"
LOOP = "def f(x, n):\n  for _ in range(n):#!\n    x = {}\n  return x\n"
SEEDED = "@torch.compile\ndef f(x, n):\n{}  return x + torch.rand(3)\n"
LAYER = "class Net:\n  def __init__(self):\n    self.act = nn.ReLU(inplace={})\n  def forward(self, x):\n    {}#!"
BATCH = "class Batch:\n  def get(self): return {}\n"


def indented(text):
    return "".join(f"  {line}\n" for line in text.splitlines())


# Each row has the cure, the variable that changed, the program, and the parts of it that are replaced.
REPLACEMENTS = [
    (
        "make-the-number-a-tensor",
        "n",
        F + "f(a, 0.1 * i)\nf(a, n=2)",
        {"0.1 * i": "torch.tensor(0.1 * i)", "=2": "=torch.tensor(2)"},
    ),
    ("make-the-number-a-tensor", "n", F + "f(a, 1)\nf(*batch)", None),
    ("make-the-number-a-tensor", "n", F + "f(a, None)", None),
    ("make-the-number-a-tensor", "n", F.replace("x / n", "x[:n] / n") + "f(a, 1)", None),
    ("make-the-number-a-tensor", "n", F.replace("x / n", "x / math.sqrt(n)") + "f(a, 1)", None),
    (
        "make-the-number-a-tensor",
        "N",
        "N = 1\ndef f(x):\n  return x / N\nN *= a + b",
        {"= 1": "= torch.tensor(1)", "*= a + b": "= N * (a + b)"},
    ),
    ("make-the-number-a-tensor", "N", "def f(x):\n  return x / N\nfor N in range(9): f(a)", None),
    (
        "make-the-number-a-tensor",
        "self.n",
        NET.format("args.n", "pass") + "net.n = rate(i)\nprint(f'{net.n:.2f}')",
        {"args.n": "torch.tensor(args.n)", "rate(i)": "torch.tensor(rate(i))"},
    ),
    ("make-the-number-a-tensor", "self.n", NET.format("1", "pass") + "json.dumps(net.n)", None),
    ("make-the-number-a-tensor", "self.n", NET.format("1", "pass") + "setattr(net, 'n', 2)", None),
    ("make-the-number-a-tensor", "self.drop.p", "net.drop.p = 0.1", None),
    (
        "count-in-a-tensor",
        "self.n",
        NET.format("0", "self.n += 1"),
        {"= 0": "= torch.tensor(0)", "+= 1": "= self.n + 1"},
    ),
    ("count-in-a-tensor", "self.n", NET.format("0", "if self.n > 9: x = -x"), None),
    ("count-in-a-tensor", "self.n", NET.format("0", "pass") + "class B:\n  def g(self): self.n = 1", None),
    (
        "mark-unbacked",
        "x",
        F + "if ok:\n  y = f(b['x'], 1)",
        {"  y =": "  torch._dynamo.decorators.mark_unbacked(b['x'], 0)\n  y ="},
    ),
    ("maybe-mark-dynamic", "x", F + "log(f(a, 1))", {"log(": "torch._dynamo.maybe_mark_dynamic(a, 0)\nlog("}),
    ("maybe-mark-dynamic", "x", F + "torch._dynamo.maybe_mark_dynamic(a, 0)\nf(a, 1)", None),
    (
        "maybe-mark-dynamic",
        "x",
        F.replace("torch.compile", "fast") + "f(a, 1)",
        {"f(a": "torch._dynamo.maybe_mark_dynamic(a, 0)\nf(a"},
    ),
    ("maybe-mark-dynamic", "x", F + "f(a[i], 1)", None),
    ("maybe-mark-dynamic", "x", F + "ys = [f(a, 1) for a in data]", None),
    ("mark-it-maybe-dynamic", "x", "torch._dynamo.mark_dynamic(a, 0)", {"mark_": "maybe_mark_"}),
    ("mark-it-maybe-dynamic", "x", "torch._dynamo.mark_dynamic(a, 0, max=9)", None),
    (
        "pass-contiguous-inputs",
        "x",
        F + "b = a.T\nf(b, c)\nf(a.permute(1, 0), n=c.t().clone())",
        {"f(b,": "f(b.contiguous(),", "(1, 0)": "(1, 0).contiguous()"},
    ),
    ("pass-contiguous-inputs", "x", F + "f(a, c)", None),
    ("clone-the-results", "x", F + "f(a, 1)\nys.append(f(a, 2))\nf(a, 3).clone()", {"2)": "2).clone()"}),
    (
        "clone-the-results",
        "x",
        NET.format("1", "pass") + "g = torch.compile(Net())\ny = g(a)",
        {"g(a)": "g(a).clone()"},
    ),
    ("clone-the-results", "x", F.replace("x / n", "x, n") + "y = f(a, 1)", None),
    ("clone-the-results", "x", "g = torch.compile(load())\ny = g(a)", None),
    ("work-out-of-place", "x", LAYER.format("True", "return self.act(x.exp())"), {"True": "False"}),
    ("work-out-of-place", "x", LAYER.format("True", "return self.act(x) + x"), None),
    (
        "make-the-backend-once",
        "x",
        "def main(o):\n  for a in data:\n    torch.compile(f, backend=make(o))(a)",
        {"  for a": "  backend = make(o)\n  for a", "=make(o))": "=backend)"},
    ),
    (
        "make-the-backend-once",
        "x",
        "def run(a):\n  return torch.compile(f, backend=lambda g, i: g)(a)",
        {"lambda g, i: g": "backend", "def run": "backend = lambda g, i: g\n\n\ndef run"},
    ),
    ("make-the-backend-once", "x", "for o in options:\n  torch.compile(f, backend=make(o))(a)", None),
    ("make-the-backend-once", "x", "for a in data:\n  torch.compile(f, backend='eager')(a)", None),
    (
        "define-the-class-once",
        "x",
        "def load(a):\n" + indented(BATCH.format("1")) + "\n  return Batch()",
        {indented(BATCH.format("1")) + "\n": "", "def load": BATCH.format("1") + "\n\ndef load"},
    ),
    (
        "define-the-class-once",
        "x",
        "from collections import namedtuple\nfor a in data:\n  Batch = namedtuple('Batch', 'x')\n  f(Batch(a))",
        {"  Batch = namedtuple('Batch', 'x')\n": "", "for a": "Batch = namedtuple('Batch', 'x')\n\n\nfor a"},
    ),
    ("define-the-class-once", "x", "def load(a):\n" + indented(BATCH.format("a")) + "  return Batch()", None),
    ("define-the-class-once", "x", "def load():\n  class Batch:\n    seen = []\n  return Batch()", None),
    ("define-the-class-once", "x", "Batch = 1\ndef load():\n  class Batch: ...\n  return Batch()", None),
    (
        "define-the-class-outside",
        "x",
        "def f(x):\n  class Box:#!\n    pass\n  return x",
        {"  class Box:\n    pass\n": "", "def f": "class Box:\n  pass\n\n\ndef f"},
    ),
    (
        "compile-the-counted-body",
        "n",
        STEP + "@torch.compile(mode='m')\n" + LOOP.format("step(x)"),
        {"@torch.compile(mode='m')\n": "", "def step": "@torch.compile(mode='m')\ndef step"},
    ),
    (
        "compile-the-unrolled-body",
        "n",
        STEP + LOOP.format("step(x)") + "g = torch.compile(f)",
        {"torch.compile(f)": "f", "def step": "@torch.compile\ndef step"},
    ),
    ("compile-the-loop-body", "n", STEP + LOOP.format("step(net(x))") + "g = torch.compile(f)", None),
    ("compile-the-loop-body", "n", STEP + LOOP.format("step(x)") + "g = torch.compile(f, mode=m)", None),
    (
        "seed-outside",
        "n",
        SEEDED.format("  torch.manual_seed(n)#!\n") + "y = f(a, i + 1)",
        {"  torch.manual_seed(n)\n": "", "y =": "torch.manual_seed(i + 1)\ny ="},
    ),
    ("seed-outside", "n", SEEDED.format("  torch.manual_seed(0)#!\n") + "f(torch.randn(3), 1)", None),
    ("seed-outside", "n", SEEDED.format("  x = drop(x)\n  torch.manual_seed(0)#!\n") + "f(a, 1)", None),
    ("seed-outside", "n", SEEDED.format("  if n:\n    torch.manual_seed(0)#!\n") + "f(a, 1)", None),
]


@pytest.mark.parametrize(("cure", "changed", "before", "replacements"), REPLACEMENTS)
def test_parts_of_a_program_are_replaced_or_left(patched, cure, changed, before, replacements):
    after = f"import torch\n{before}\n".replace("#!", "")
    for old, new in (replacements or {}).items():
        assert after.count(old) == 1
        after = after.replace(old, new)
    assert patched(cure, f"import torch\n{before}\n", of=changed, dim=0, what="Batch") == (replacements and after)


CAPTURE = "torch._dynamo.config.capture_scalar_outputs = True\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "import os\nos.nice(1)\nimport torch\nimport timm\n\nf()\n",
            "import os\nos.nice(1)\nimport torch\nimport timm\n\n{}\nf()\n",
        ),
        ("from torch import nn\nf()\n", "from torch import nn\nimport torch\n\n{}f()\n"),
        ("import torch.nn as nn\nf()\n", "import torch.nn as nn\nimport torch\n\n{}f()\n"),
        ('"""Trains."""\nf()\n', '"""Trains."""\nimport torch\n\n{}\nf()\n'),
        ("import torch\nf()\n" + CAPTURE.replace("True", "False"), "import torch\nf()\n{}"),
        ("from torch import nn\nf()\nimport torch\n", "from torch import nn\nimport torch\n\n{}f()\nimport torch\n"),
        ("import torch\n" + CAPTURE, None),
        ("# Nothing.\n", None),
        ("import os\nos.nice(1)\nimport net\nf()\n", "import os\nos.nice(1)\nimport net\nimport torch\n\n{}f()\n"),
    ],
)
def test_a_setting_follows_the_imports_or_replaces_the_programs_own(patched, before, after):
    assert patched("capture-scalar-outputs", before) == (after and after.format(CAPTURE))


@pytest.mark.parametrize("source", ['x"; import os; "', 'x" + evil() + "', "x\\", 'x"  # ', "x\ny"])
def test_text_from_a_log_never_becomes_code(patched, source):
    assert patched("name-the-dynamic-source", "import torch\n", source="L['x']")
    assert patched("name-the-dynamic-source", "import torch\n", source=source) is None


def test_a_long_string_keeps_its_value(patched):
    text = patched("guard-the-print", 'import torch\ndef f():\n    print("""a#!\n  b""")\n')
    assert text.endswith('        print("""a\n  b""")\n')


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("last_line_end", [True, False])
def test_git_applies_the_patch_and_the_file_keeps_its_style(patch, tmp_path, line_end, last_line_end):
    def styled(text):
        return (text + "\n" * last_line_end).replace("\n", line_end)

    made = patch("guard-the-print", styled("\ufeffimport torch\ndef f(x):\n\t# Grüße\x0c\n\tprint(x)#!"))
    assert b"is_compiling" not in (tmp_path / "train.py").read_bytes()
    subprocess.run(["git", "apply"], input=made.unified(tmp_path).encode(), cwd=tmp_path, check=True)
    expected = "\ufeffimport torch\ndef f(x):\n\t# Grüße\x0c\n\tif not torch.compiler.is_compiling():\n\t\tprint(x)"
    assert (tmp_path / "train.py").read_bytes().decode() == styled(expected)


def test_an_argument_is_dropped_from_the_one_call_that_has_it(patched):
    text = "import torch\nfirst = torch.compile(make(), dynamic=False)\nsecond = torch.compile(make_another())\n"
    assert patched("drop-dynamic-false", text) == text.replace(", dynamic=False", "")


@pytest.mark.parametrize("release", [(2, 5), (2, 13)])
def test_a_limit_that_is_set_by_its_old_name_is_changed_there(patched, release):
    cure = next(name for name, cure in CURES.items() if cure.action and ".{recompile_limit}" in cure.action.shown)
    text = "import torch\ntorch._dynamo.config.cache_size_limit = 4\n"
    result = patched(cure, text, **setting_names(release), higher=32)
    assert result.count("torch._dynamo.config") == 1 and "= 32" in result


@pytest.mark.parametrize(("before", "after"), [("()", "('peak',)"), ("['a']", "('a', 'peak')"), ("NAMES", None)])
def test_a_mutation_is_declared_on_that_operator_alone(patched, before, after):
    text = "@custom_op('lib::other', mutates_args=())\ndef g(): ...\n"
    text += "@custom_op('lib::see', mutates_args={})\ndef f(): ...\n"
    result = patched("declare-the-mutation", text.format(before), operator="lib.see", what="peak")
    assert result == (after and text.format(after))


@pytest.mark.parametrize(
    ("before", "fix", "after"),
    [
        ("n = Dim('n', min=2)", "n = Dim('n', min=2, max=9)", 'n = Dim("n", min=2, max=9)'),
        ("s = {0: export.Dim('n')}", "_n = Dim('_n', max=8); n = 4*_n", 's = {0: (4 * export.Dim("_n", max=8))}'),
        ("n = Dim('n')\nm = Dim('m')", "n = Dim('n', max=9); m = n", None),
        ("n = Dim('n', max=limit)", "n = Dim('n', max=9)", None),
        (
            "def a():\n  n = Dim('n')\ndef b():\n  n = Dim('n')\n  export(n)#!",
            "n = Dim('n', max=9)",
            "def a():\n  n = Dim('n')\ndef b():\n  n = Dim(\"n\", max=9)\n  export(n)",
        ),
        ("n, m = dims('n', 'm')", "n = Dim('n', max=9)", None),
        ("n = Dim('n')", "n = Dim('n', max=exit())", None),
    ],
)
def test_a_dim_gets_all_that_torch_suggests_or_nothing(patched, before, fix, after):
    assert patched("narrow-the-range", before + "\n", fix=fix) == (after and after + "\n")


def test_each_compiled_model_gets_its_output_hooks(patched):
    before = "import torch\nteacher = torch.compile(load())\nstudent = torch.compile(student)\n"
    lines = patched("add-the-output-hooks-first", before).splitlines()
    assert [line.rpartition("(")[2] for line in lines if "maybe_install" in line] == ["teacher)", "student)"]


@pytest.mark.parametrize(
    ("cure", "code"),
    [
        ("remove-the-input-hook", "get_input_embeddings()._forward_hooks.clear()"),
        ("turn-off-the-kv-cache", "config.use_cache = False"),
    ],
)
def test_a_model_that_has_no_name_is_reached_through_its_trainer(patched, cure, code):
    before = "trainer = Trainer(model=build(), args=TrainingArguments(torch_compile=True))\n"
    assert patched(cure, before) == f"{before}trainer.model.{code}\n"
