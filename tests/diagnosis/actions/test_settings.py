"""Where a setting of torch goes."""

import pytest

from tracepage.diagnosis.cause import setting_names
from tracepage.diagnosis.topics import CURES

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


@pytest.mark.parametrize("release", [(2, 5), (2, 13)])
def test_a_limit_that_is_set_by_its_old_name_is_changed_there(patched, release):
    cure = next(name for name, cure in CURES.items() if cure.action and ".{recompile_limit}" in cure.action.shown)
    text = "import torch\ntorch._dynamo.config.cache_size_limit = 4\n"
    result = patched(cure, text, **setting_names(release), higher=32)
    assert result.count("torch._dynamo.config") == 1 and "= 32" in result
