"""A CSV or JSONL file of tuli's that only ever grows, since someone may have corrected what is in it."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from tuli.errors import TuliError
from tuli.files import append, csv_row, spreadsheet_path, spreadsheet_text


class GrowingFile:
    """Its first field is a photo's path, and its second a caption."""

    def __init__(self, path: Path, fields: list[str], advice: str) -> None:
        self.path, self.fields, self._advice = path, fields, advice
        self.is_csv = path.suffix.lower() == ".csv"
        self._lead = ""  # what must come before the next row

    def read(self) -> list[dict[str, Any]]:
        """To be called before the first `add`."""
        if not self.path.exists() or not self.path.stat().st_size:
            # Excel reads a CSV as UTF-8 only after a byte-order mark.
            self._lead = "\ufeff" + csv_row(self.fields) if self.is_csv else ""
            return []
        try:
            text = self.path.read_text(encoding="utf-8-sig")
            if self.is_csv:
                table = csv.DictReader(io.StringIO(text), restval="")
                rows, is_ours = list(table), table.fieldnames == self.fields
            else:
                rows = [json.loads(line) for line in text.split("\n") if line.strip()]
                is_ours = all(set(self.fields) <= set(row) and isinstance(row[self.fields[0]], str) for row in rows)
        except ValueError, TypeError, RecursionError, csv.Error:
            is_ours = False
        if not is_ours:
            raise TuliError(f"{self.path} exists, and is not as tuli wrote it. {self._advice}")
        self._lead = "" if text.endswith("\n") else "\n"
        return rows

    def add(self, image: str, caption: str, *rest: object) -> None:
        if self.is_csv:
            line = csv_row([spreadsheet_path(image), spreadsheet_text(caption), *rest])
        else:
            line = json.dumps(dict(zip(self.fields, (image, caption, *rest), strict=True)), ensure_ascii=False) + "\n"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        append(self.path, self._lead + line)
        self._lead = ""
