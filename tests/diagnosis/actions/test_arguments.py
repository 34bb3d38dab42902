"""Changes to a call elsewhere in the program, such as that of `torch.compile`, of an optimizer or of a `Dim`."""

import pytest

from tracepage.diagnosis.cause import setting_names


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


def test_an_argument_is_dropped_from_the_one_call_that_has_it(patched):
    text = "import torch\nfirst = torch.compile(make(), dynamic=False)\nsecond = torch.compile(make_another())\n"
    assert patched("drop-dynamic-false", text) == text.replace(", dynamic=False", "")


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
