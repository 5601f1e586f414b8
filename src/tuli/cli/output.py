"""Results on standard output."""

from tuli.progress import printable


def print_row(*fields: object) -> None:
    """One line with tabs between its fields, whatever they hold."""
    print("\t".join(printable(field).replace("\n", "\\n") for field in fields))
