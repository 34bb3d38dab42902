"""Edits that reach from the compiled function to its callers and to the places that set a value."""

import pytest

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
