"""Copies each conda package's licences into the environment that runs this.

conda leaves them in its download cache, which users clean.
"""

import json
import shutil
import sys
from pathlib import Path

if __name__ == "__main__":
    for record in Path(sys.prefix, "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        licenses = Path(package["extracted_package_dir"], "info/licenses")
        if licenses.is_dir():
            shutil.copytree(licenses, Path(sys.prefix, "conda-licenses", package["name"]))
