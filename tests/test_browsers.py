"""The fixture that the pages' tests rest on does notice what it promises to."""

import socket

import pytest

pytestmark = pytest.mark.system


def test_a_script_error_is_noticed(show):
    with pytest.raises(AssertionError, match="missing"), show("<script>missing()</script>"):
        pass


def test_a_request_is_noticed(show):
    with socket.socket() as ours:  # It holds a port, and answers nobody.
        ours.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{ours.getsockname()[1]}/other"
        with pytest.raises(AssertionError, match="/other"), show("") as page:
            page.evaluate("(url) => fetch(url).catch(() => null)", url)
