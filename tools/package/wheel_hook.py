"""Puts the binary into the wheel, and builds it first if pip is installing from source."""

import os
import subprocess
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# As the sysroot in environment.yml.
TAG = "py3-none-manylinux_2_34_x86_64"


class NativeHook(BuildHookInterface):  # type: ignore[type-arg]  # Its arity varies.
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError("to work on hlocheck, use `./dev build` and `./dev exec python`")
        self.scratch = tempfile.TemporaryDirectory()
        native = os.environ.get("HLOCHECK_NATIVE")
        if not native:
            native = os.path.join(self.scratch.name, "native")
            # Those of pip's build environment would reach the toolchain's own Python.
            own = {name: it for name, it in os.environ.items() if not name.startswith("PYTHON")}
            subprocess.run([os.path.join(self.root, "dev"), "native", native], env=own, check=True)
        build_data.update(tag=TAG, pure_python=False, force_include={native: "hlocheck/native"})

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
