"""Edits at the line that is at fault."""

import subprocess

import pytest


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
