import os
import shutil
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

CHECKOUT = Path(__file__).parent.parent
NOTEBOOKS = sorted(path.name for path in (CHECKOUT / "notebooks").glob("*.ipynb"))

need = import_module if os.environ.get("TEST_EVERYTHING") else pytest.importorskip


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_runs_and_plots(name, shop_folder):
    nbclient, nbformat, *_ = map(need, ("nbclient", "nbformat", "ipykernel", "matplotlib"))
    folder = shutil.copytree(CHECKOUT / "notebooks", shop_folder / "notebooks")
    notebook = nbformat.read(folder / name, as_version=4)
    # Over TCP, ports are picked and released before the kernel binds them. A socket's path must be short.
    with TemporaryDirectory() as sockets:
        config = need("traitlets.config").Config(
            KernelManager={"transport": "ipc", "ip": f"{sockets}/kernel"}
        )
        nbclient.execute(notebook, cwd=str(folder), timeout=600, config=config)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", {}) for output in outputs)
