from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from ipmviz.cli.terminal import say, show
from ipmviz.errors import InputError
from ipmviz.units import listing

ABOUT = "show or change the library's list of the codes that may run"


def options(parser: ArgumentParser) -> None:
    parser.add_argument("codes", nargs="*", metavar="CODE", help="codes to put on the list")
    parser.add_argument("--remove", action="store_true", help="take them off the list instead")


def codes_in(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(code.strip() for word in words for code in word.split(",") if code.strip())


def run(arguments: Namespace) -> int:
    from ipmviz.workspace.library import editing
    from ipmviz.workspace.library.samples import load_samples
    from ipmviz.workspace.workspace import Workspace

    workspace, codes = Workspace.at(arguments.workspace), codes_in(arguments.codes)
    if arguments.remove:
        listed = {code.casefold() for code in workspace.library.authorised()}
        if strange := [code for code in codes if code.casefold() not in listed]:
            raise InputError(f"The list does not have {listing(strange)}; `ipmviz authorise` shows what it has.")
        editing.authorise(workspace, [], codes)
    elif codes:
        load_samples(workspace)
        editing.authorise(workspace, codes, [])
    if authorised := workspace.library.authorised():
        show("\n".join(authorised))
    else:
        say("The list is empty, so no known code is flagged.")
    return 0
