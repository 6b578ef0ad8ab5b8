"""The spec as editors save it and people type it."""

import pytest

from claimtriage.claims.spec import load_spec
from claimtriage.errors import InputError
from tests.support.claims import SPEC


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "spec.toml").write_bytes(text.encode(encoding))
        return load_spec(tmp_path / "spec.toml")

    return load


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_byte_order_mark_and_any_line_end_change_nothing(load, end):
    assert load(SPEC.replace("\n", end), "utf-8-sig") == load(SPEC)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused(load, encoding):
    with pytest.raises(InputError, match="save it as UTF-8"):
        load(SPEC + "# Schäden", encoding)


@pytest.mark.parametrize(
    ("typed", "instead", "message"),
    [
        ("“fraud”", '"fraud"', "use straight quotes .*label = “fraud”"),
        ("label =\u00a0", "label = ", "line 3.*retype the spaces"),
        ("2,000", "2000", 'in "average_claim = 2,000"'),
        ('"$2000"', "2000", "costs.average_claim: write a number without quotes"),
        ("[" * 5_000, "2000", "nested too deeply"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_slip_is_explained(load, typed, instead, message):
    with pytest.raises(InputError, match=message):
        load(SPEC.replace(instead, typed))
