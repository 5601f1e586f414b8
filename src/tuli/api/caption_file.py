"""A CSV or JSONL file of captions, which only ever grows: someone may have corrected what is in it."""

import csv
import io
import json
from pathlib import Path

from tuli.data.drafts import record_draft
from tuli.data.photo import Photo
from tuli.errors import TuliError
from tuli.files import append, csv_row, spreadsheet_path, spreadsheet_text
from tuli.model import Caption

FIELDS = ["image", "caption", "confidence"]


class CaptionFile:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".csv", ".jsonl"):
            raise TuliError(f"{path}: the name must end in .csv or .jsonl.")
        self.path, self.is_csv = path, path.suffix.lower() == ".csv"
        self._images: set[Path] = set()
        # Excel reads a CSV as UTF-8 only after a byte-order mark.
        self._lead = "\ufeff" + csv_row(FIELDS) if self.is_csv else ""
        if path.exists() and path.stat().st_size:
            self._read()
        path.parent.mkdir(parents=True, exist_ok=True)

    def has(self, photo: Photo) -> bool:
        return Path(photo.name).absolute() in self._images

    def add(self, photo: Photo, caption: Caption) -> None:
        confidence = round(caption.confidence, 4)
        if self.is_csv:
            line = csv_row([spreadsheet_path(photo.name), spreadsheet_text(caption.text), confidence])
        else:
            values = photo.name, caption.text, confidence
            line = json.dumps(dict(zip(FIELDS, values, strict=True)), ensure_ascii=False) + "\n"
        record_draft(self.path, photo, caption.text, in_table=True)
        append(self.path, self._lead + line)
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
