import pytest

from reach_router.errors import InputError
from reach_router.evaluation.settings_file import write_setting


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# only a comment", "# only a comment\nrouting:\n  cut: 0.5\n"),
        ("a: 1 # one\r\n", "a: 1 # one\r\nrouting:\r\n  cut: 0.5\r\n"),
        ("\ufeff# 注\nrouting:\n    cut: 0.1  # 旧\n", "\ufeff# 注\nrouting:\n    cut: 0.5  # 旧\n"),
        ("routing:\n    b: 1\na: 1\n", "routing:\n    cut: 0.5\n    b: 1\na: 1\n"),
        ("routing: # soon\n  # cut: 1\na: 1\n", "routing: {cut: 0.5} # soon\n  # cut: 1\na: 1\n"),
        ("routing: null\n", "routing: {cut: 0.5}\n"),
        ("routing: {b: 1}\n", "routing: {cut: 0.5, b: 1}\n"),
        ("---\n", "---\nrouting:\n  cut: 0.5\n"),
        ("{}\n", "{routing: {cut: 0.5}}\n"),
    ],
)
def test_only_the_value_changes(tmp_path, old, new):
    (tmp_path / "reach.yaml").write_bytes(old.encode())
    write_setting(tmp_path, "routing", "cut", 0.5)
    assert (tmp_path / "reach.yaml").read_bytes().decode() == new


def test_a_file_that_would_change_otherwise_is_left_alone(tmp_path):
    old = "a: &same {cut: 1}\nrouting: *same\n"
    (tmp_path / "reach.yaml").write_text(old)
    with pytest.raises(InputError, match=r"set routing\.cut to 0\.5 yourself"):
        write_setting(tmp_path, "routing", "cut", 0.5)
    assert (tmp_path / "reach.yaml").read_text() == old
