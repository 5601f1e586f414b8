"""A CSV or JSONL file of captions, which only ever grows: someone may have corrected what is in it."""

import csv
import io
import json
from pathlib import Path

from tuli.errors import TuliError
from tuli.files import spreadsheet_text
from tuli.model import Caption

FIELDS = ["image", "caption", "confidence"]


class CaptionFile:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".csv", ".jsonl"):
            raise TuliError(f"{path}: the name must end in .csv or .jsonl.")
        self.path, self.is_csv = path, path.suffix.lower() == ".csv"
        self._images: set[Path] = set()
        # Excel reads a CSV as UTF-8 only after a byte-order mark.
        self._lead = "\ufeff" + _csv_row(FIELDS) if self.is_csv else ""
        if path.exists() and path.stat().st_size:
            self._read()
        path.parent.mkdir(parents=True, exist_ok=True)

    def has(self, image: str) -> bool:
        return Path(image).absolute() in self._images

    def add(self, image: str, caption: Caption) -> None:
        confidence = round(caption.confidence, 4)
        if self.is_csv:
            # A path that looks like a formula stays both text and a path.
            path = image if spreadsheet_text(image) == image else f"./{image}"
            line = _csv_row([path, spreadsheet_text(caption.text), confidence])
        else:
            line = (
                json.dumps(dict(zip(FIELDS, (image, caption.text, confidence), strict=True)), ensure_ascii=False) + "\n"
            )
        with self.path.open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(self._lead + line)
        self._lead = ""

    def _read(self) -> None:
        try:
            text = self.path.read_text(encoding="utf-8-sig")
            if self.is_csv:
                table = csv.DictReader(io.StringIO(text))
                rows, is_ours = list(table), table.fieldnames == FIELDS
            else:
                rows = [json.loads(line) for line in text.split("\n") if line.strip()]
                is_ours = all(set(FIELDS) <= set(row) for row in rows)
            self._images = {Path(row["image"]).absolute() for row in rows}
        except (ValueError, TypeError, KeyError, csv.Error):
            is_ours = False
        if not is_ours:
            raise TuliError(f"{self.path} exists, and is not as `tuli caption` wrote it. Choose another -o.")
        self._lead = "" if text.endswith("\n") else "\n"


def _csv_row(cells: list[str] | list[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue()
