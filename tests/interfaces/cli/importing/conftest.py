import json

import pytest

from reach_router.catalog.project import read_project


class Bench:
    """A folder of sources, and a project that they are imported into."""

    def __init__(self, folder, reach):
        self.folder, self.project, self._reach = folder, folder / "project", reach

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def edit(self, name, old, new):
        text = (self.project / name).read_text()
        assert old in text
        (self.project / name).write_text(text.replace(old, new, 1))

    def run(self, kind, *words):
        return self._reach("import", kind, "--project", self.project, *words)

    def report(self, kind, *words):
        run = self.run(kind, "--json", *words)
        assert run.status == 0, run.err
        return json.loads(run.out)

    def refusal(self, kind, *words):
        before = self.files()
        run = self.run(kind, *words)
        assert (run.status, run.out, self.files()) == (2, "", before)
        return run.err

    def files(self):
        return {path: path.read_bytes() for path in self.project.rglob("*") if path.is_file()}

    @property
    def tools(self):
        return read_project(self.project).draft.finish()


@pytest.fixture
def bench(tmp_path, reach):
    return Bench(tmp_path, reach)
