"""Results on standard output."""

import json
from typing import Any

from tuli.progress import printable


def print_result(result: Any, as_json: bool) -> None:
    print(json.dumps(result.as_dict(), ensure_ascii=False) if as_json else printable(result))


def print_row(*fields: object) -> None:
    """One line with tabs between its fields, whatever they hold."""
    print("\t".join(printable(field).replace("\n", "\\n") for field in fields), flush=True)
