from tests.upgrade.test_format_0001 import old_rows, old_site  # noqa: F401
