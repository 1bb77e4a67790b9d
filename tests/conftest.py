from tests.browsers import browser, show  # noqa: F401
