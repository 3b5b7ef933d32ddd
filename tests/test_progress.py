import sys
from types import SimpleNamespace

import pytest

from distopt.progress import progress_display


def count_to_three(total):
    with progress_display(True) as display:
        for done in range(4):
            display.update("<b>[red]", done, total, "best <1")


@pytest.mark.parametrize("terminal", ["0", "1"])
@pytest.mark.parametrize(("total", "count"), [(9, "3/9 best <1"), (None, "3 best <1")])
def test_a_terminal_and_a_log_show_the_count(terminal, total, count, capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", terminal)
    monkeypatch.setenv("TERM", "xterm")
    count_to_three(total)
    shown = capsys.readouterr().err
    assert "<b>[red]" in shown
    assert count in shown


def test_a_notebook_gets_one_output_that_is_replaced(monkeypatch):
    outputs = []

    class DisplayHandle:
        def display(self, bundle, raw):
            outputs.append([bundle])

        def update(self, bundle, raw):
            outputs[-1].append(bundle)

    monkeypatch.setitem(
        sys.modules, "IPython.display", SimpleNamespace(DisplayHandle=DisplayHandle)
    )
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    count_to_three(None)
    [[first, *_, last]] = outputs
    assert "<progress></progress> 0" in first["text/html"]
    assert last["text/plain"] == "<b>[red] 3 best <1"
    assert (
        '&lt;b&gt;[red] <progress value="3" max="3"></progress> 3 best &lt;1' in last["text/html"]
    )
