"""Puts the compiled templates into the wheel."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileTemplates(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        sys.path.insert(0, str(Path(self.root, "src")))
        from tracepage.reporting.engine import environment
        from tracepage.reporting.templating import PRECOMPILED

        self._folder = tempfile.TemporaryDirectory()
        environment().compile_templates(self._folder.name, zip=None, ignore_errors=False)
        build_data["force_include"][self._folder.name] = f"tracepage/reporting/{PRECOMPILED}"
