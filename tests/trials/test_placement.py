"""A compile is moved to some modules, in the file's own terms."""

import textwrap

import pytest

from tracepage.diagnosis.actions.compile_calls import compile_calls_in
from tracepage.diagnosis.actions.placement import Part, Wish, in_place_of_the_loop, moved
from tracepage.diagnosis.actions.trainers import trainer_options_in
from tracepage.inputs.source_files import find_in_place
from tracepage.model.stack import Frame
from tracepage.source_code.files import SourceCode
from tracepage.source_code.patches import patch_of


@pytest.fixture
def move(write):
    def move(text, *names, owner=None, scope="<module>", is_the_whole=False, **options):
        """A name that begins with ! is one of torch's own modules."""
        path = str(write(("import torch\n" + textwrap.dedent(text)).encode(), name="train.py"))
        code = SourceCode(find_in_place, lambda: [Frame(path, None, "<module>")])
        call = trainer_options_in(code) or compile_calls_in(code.own_files[0])[0]
        parts = [Part(name.lstrip("!"), name[0] == "!", Frame(path, 1, scope)) for name in names]
        wish = Wish(parts, owner, **options)
        patch = patch_of(in_place_of_the_loop(call, wish) if is_the_whole else moved(code, call, wish))
        return next(iter(patch.texts.values())).removeprefix("import torch\n") if patch else None

    return move


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("net = torch.compile(net, mode=MODE)\n", "net.body.compile(mode=MODE)\n"),
        ("fast = torch.compile(net)  # note\n", "fast = net  # note\nnet.body.compile()\n"),
        ("model = torch.compile(Net().eval())", "model = Net().eval()\nmodel.body.compile()\n"),
        ("if on:\n\tself.m.compile(**options)\n", "if on:\n\tself.m.body.compile(**options)\n"),
        (
            "def f():\n  return torch.compile(Net())\n",
            "def f():\n  model = Net()\n  model.body.compile()\n  return model\n",
        ),
        ("def f(m):\n  return torch.compile(m)\n", "def f(m):\n  m.body.compile()\n  return m\n"),
        ("m.forward = torch.compile(m.forward, dynamic=True)\n", "m.body.compile(dynamic=True)\n"),
    ],
)
def test_a_part_is_named_from_what_the_call_compiles(move, before, after):
    assert move(before, "net.body", owner="net") == after


def test_torchs_own_modules_get_a_form_that_compiles_them(move):
    before = 'net = torch.compile(net, backend="x")\n'
    assert move(before, "!net.head", owner="net") == 'net.head.forward = torch.compile(net.head.forward, backend="x")\n'
    assert move(before, "!net.head", owner="net", may_set_forward=False) == (
        'net.head = torch.compile(net.head, backend="x")\n'
    )
    assert move(before, "!net.layers[*]", owner="net", may_set_forward=False) == (
        'for index, layer in enumerate(net.layers):\n    net.layers[index] = torch.compile(layer, backend="x")\n'
    )


def test_the_items_of_a_list_share_a_loop_whose_variable_is_free(move):
    before = "def main(layer):\n  net = torch.compile(net)\n"
    assert move(before, "net.layers[*].a", "net.layers[*].b", owner="net") == (
        "def main(layer):\n  for block in net.layers:\n    block.a.compile()\n    block.b.compile()\n"
    )


def test_a_decorator_goes_and_the_module_is_compiled_where_it_has_its_last_value(move):
    before = "@torch.compile(dynamic=True)\ndef step(m): ...\n"
    before += "def main():\n    net = Net()\n    if x:\n        net = net.to(x)\n"
    assert move(before, "net", scope="main") == before.partition("\n")[2] + "    net.compile(dynamic=True)\n"


def test_a_module_that_is_made_after_the_call_is_compiled_there(move):
    assert move("step = torch.compile(step)\nunet = load()\n", "unet") == "unet = load()\nunet.compile()\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("for block in net.body.blocks:\n    block.compile(mode=M)\n", "net.body.compile(mode=M)\n"),
        ("for i, b in enumerate(self.blocks):\n    self.blocks[i] = torch.compile(b)\n", "self.compile()\n"),
        ("for block in net.body.blocks:\n    block.eval()\n    block.compile()\n", None),
    ],
)
def test_a_loop_that_only_compiles_gives_way_to_the_module_around_its_blocks(move, before, after):
    assert move(before, "net.body", is_the_whole=True) == after


def test_a_compile_can_be_added_beside_the_users(move):
    before = "a, b = load()\na.compile(mode=M)\n"
    assert move(before, "b", keeps_the_call=True) == before + "b.compile(mode=M)\n"


@pytest.mark.parametrize(
    ("arguments", "left", "options"),
    [
        ('"out", torch_compile=True, seed=1', '"out", seed=1', ""),
        ('torch_compile=True, torch_compile_mode="m", seed=1', "seed=1", 'mode="m"'),
        ('seed=1,\n  torch_compile_backend="b",\n  x=2,\n  torch_compile=True,\n', "seed=1,\n  x=2,\n", 'backend="b"'),
    ],
)
def test_the_trainers_compile_is_turned_off_and_its_options_are_kept(move, arguments, left, options):
    assert move(f"model = load()\nargs = TrainingArguments({arguments})\n", "model.body", owner="model") == (
        f"model = load()\nmodel.body.compile({options})\nargs = TrainingArguments({left})\n"
    )


@pytest.mark.parametrize("name", ["Sequential#2", "net['a]);exit(']", "nowhere"])
def test_a_name_that_the_file_does_not_have_or_that_is_no_name_gives_no_patch(move, name):
    assert move("net = load()\nstep = torch.compile(step)\n", name) is None


def test_what_reached_into_the_wrapper_now_takes_the_model(move):
    before = "net = torch.compile(net)\nsave(net._orig_mod.state_dict(), other._orig_mod)\n"
    assert move(before, "net.a", owner="net") == "net.a.compile()\nsave(net.state_dict(), other._orig_mod)\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "m = load()\na = Arguments(torch_compile=cli.fast)\n",
            "m = load()\nif cli.fast:\n    m.a.compile()\na = Arguments()\n",
        ),
        (
            "if on:\n    f = torch.compile(g)\nm = load()\n",
            "if on:\n    f = g\nm = load()\nif on:\n    m.a.compile()\n",
        ),
    ],
)
def test_the_users_switch_still_turns_compiling_off(move, before, after):
    assert move(before, "m.a") == after


def test_in_a_method_a_module_is_named_by_its_attribute(move):
    before = "def __init__(self):\n    self.net = Net()\n    self.step = torch.compile(self.step)\n"
    assert move(before, "agent.net") == "def __init__(self):\n    self.net = Net()\n    self.net.compile()\n"


def test_where_a_hook_breaks_only_the_forward_is_compiled(move):
    moved = move("net = torch.compile(net)\n", "net.body", owner="net", avoids_hooks=True)
    assert moved == "net.body.forward = torch.compile(net.body.forward)\n"


def test_more_parts_are_compiled_after_the_loop_that_compiles_the_blocks(move):
    before = "net = Net()\nfor layer in net.layers:\n    layer.compile()\n"
    assert move(before, "net.head", keeps_the_call=True) == before + "net.head.compile()\n"


def test_more_parts_stay_in_a_loop_that_also_trains(move):
    before = "for seed in range(3):\n    net = Net()\n    net.body.compile()\n    train(net)\n"
    assert move(before, "net.head", keeps_the_call=True) == before.replace(
        "    train", "    net.head.compile()\n    train"
    )


@pytest.mark.parametrize(
    ("backend", "compiling"),
    [
        ('"INDUCTOR"', 'net.body.compile(backend="inductor")\n'),
        ("args.backend", 'if args.backend not in (None, "no"):\n    net.body.compile(backend=args.backend)\n'),
    ],
)
def test_parts_are_compiled_just_before_accelerate_wraps_the_model(move, backend, compiling):
    middle = "net = quantizer.prepare(Net())\nloader = a.prepare(loader)\nsgd = SGD(net.parameters())\n"
    end = "sgd, net = a.prepare(sgd, net)\n"
    before = f"a = Accelerator(cpu=True, dynamo_backend={backend})\n{middle}{end}"
    assert move(before, "net.body") == f"a = Accelerator(cpu=True)\n{middle}{compiling}{end}"
