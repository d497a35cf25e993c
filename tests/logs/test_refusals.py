"""A file that is not read is named for what it is."""

import io
import tarfile

import pytest

from ipmviz.errors import InputError


def cubex():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name in ("0.data", "0.index", "anchor.xml"):
            archive.addfile(tarfile.TarInfo(name))
    return packed.getvalue()


ADVICE = {
    "banner": ("\n##IPMv2.0.6##############\n#\n# command : ./a.out\n", "text banner.*XML log"),
    "late banner": ("step done\n" * 500_000 + "0: ##IPMv0.983####\n", "text banner"),
    "mpiP": ("@ mpiP\n@ Command : ./a.out\n", "mpiP report.*if the report lists"),
    "TAU": ("9 templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls #\n", "TAU profile"),
    "APS": ("| Data Transfers per Rank-to-Rank Communication\n|------\n", "Intel APS"),
    "Cube": (cubex(), "Cube profile.*SCOREP_ENABLE_TRACING"),
    "empty": ("", "empty"),
    "web page": ("<html><body>404</body></html>", "not a log"),
    "binary": (bytes(range(256)) * 9, "not a log"),
}


@pytest.mark.parametrize("name", ADVICE)
def test_other_files_get_advice(read, name):
    content, advice = ADVICE[name]
    with pytest.raises(InputError, match=advice):
        read(content)
