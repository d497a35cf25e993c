"""A program that was written against a release keeps working."""

from pathlib import Path

from tests.released.surface import surface

RELEASES = sorted(Path(__file__).parent.glob("*.txt"))


def test_all_that_a_release_offered_is_still_there(few_codes, with_few_codes_read, tmp_path):
    today = surface(few_codes, tmp_path)
    assert RELEASES
    for release in RELEASES:
        assert sorted(set(release.read_text("utf-8").splitlines()) - today) == []
