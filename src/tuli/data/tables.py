"""Tables of any format, as rows of cells."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tuli.data.archives import check_growth, unpacked
from tuli.data.decoding import numbered_lines, parse_json
from tuli.data.delimited import find_delimiter, split_rows
from tuli.data.entries import NoCaptions
from tuli.data.tree import File
from tuli.errors import TuliError

MAX_COLUMNS = 1000
BYTES_PER_CELL = 100
_NEXT_VALUE = re.compile(r"[}\]] *\n\s*[{\[]")


class Row(NamedTuple):
    where: str
    cells: list[Any]  # text, a list of cells, a mapping, a File for a photo inside the table, or None

    def cell(self, column: int) -> Any:
        return self.cells[column] if column < len(self.cells) else None

    def text(self, column: int) -> str:
        return cell.strip() if isinstance(cell := self.cell(column), str) else ""


@dataclass
class Table:
    rows: list[Row]
    header: list[str] | None = None  # where the format names its columns; otherwise it may be among the rows
    delimiter: str = ""
    sheet: str = ""


def delimited(file: File) -> list[Table]:
    delimiter = find_delimiter(file.text)
    rows = [Row(f"{file.name}:{line}", cells) for line, cells in split_rows(file.text, delimiter)]
    return [Table(rows, delimiter=delimiter)]


def json_records(file: File) -> list[Table]:
    """Records, one a line, in a list or under keys such as `train`; or a mapping from photos to captions."""

    def numbered(records: list[Any], noun: str) -> Table:
        return _of_records(file, ((f"{file.name}, {noun} {n}", record) for n, record in enumerate(records, 1)))

    if _is_json_lines(file):
        lines = numbered_lines(file.text)
        return [_of_records(file, ((f"{file.name}:{n}", parse_json(line, file.name, n)) for n, line in lines))]
    if isinstance(file.json, list):
        return [numbered(file.json, "item")]
    if not isinstance(file.json, dict):
        return []
    lists = {key: value for key, value in file.json.items() if isinstance(value, list) and value}
    # A photo's own list of caption records has one or two fields, and its name is the key.
    tables = {key: value for key, value in lists.items() if isinstance(value[0], dict) and key.isalpha()}
    if tables:
        return [Table((one := numbered(records, key)).rows, one.header, sheet=key) for key, records in tables.items()]
    records = (
        (f'{file.name}, "{name}"', {"": name} | (value if isinstance(value, dict) else {"caption": value}))
        for name, value in file.json.items()
    )
    return [_of_records(file, records)]


def records_under(file: File, key: str) -> list[dict[str, Any]]:
    """The records in a JSON file's list of that name, if it has one."""
    records = file.json.get(key) if not _is_json_lines(file) and isinstance(file.json, dict) else None
    return [record for record in records if isinstance(record, dict)] if isinstance(records, list) else []


def _is_json_lines(file: File) -> bool:
    """By its text, since programs write either kind under either suffix."""
    return bool(_NEXT_VALUE.search(file.text, 0, 1_000_000)) or (file.suffix != ".json" and file.text[:1] != "[")


def _of_records(file: File, records: Iterable[tuple[str, Any]]) -> Table:
    header: dict[str, None] = {}
    rows = []
    for where, record in records:
        if isinstance(record, dict):
            header |= dict.fromkeys(record)
            if len(header) > MAX_COLUMNS:
                raise NoCaptions(f"{file.name} has more than {MAX_COLUMNS:,} different fields.")
            rows.append(Row(where, [record.get(key) for key in header]))
        else:
            rows.append(Row(where, record if isinstance(record, list) else [record]))
    return Table(rows, list(header) or None)


def workbook(file: File) -> list[Table]:
    import warnings

    import openpyxl

    try:
        with file.path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            check_growth(file, sum(member.file_size for member in zipfile.ZipFile(stream).infolist()))
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return [Table(list(_sheet_rows(file, sheet)), sheet=sheet.title) for sheet in sheets]
    except TuliError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise TuliError(f"{file.name} cannot be read as a workbook: {error}") from error


def _sheet_rows(file: File, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # many programs write them wrongly
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [_as_cell(value) for value in values[:MAX_COLUMNS]]
        if any(cell and cell.strip() for cell in cells):
            yield Row(f"{file.name}#{sheet.title}:{number}", cells)


def _as_cell(value: Any) -> Any:
    if isinstance(value, float):
        return None if value != value else str(value).removesuffix(".0")
    return value if value is None or isinstance(value, str | list | dict) else str(value)


def parquet(file: File) -> list[Table]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def holds_photos(kind: Any) -> bool:
        if pa.types.is_struct(kind):  # as Hugging Face stores them
            return kind.get_field_index("bytes") >= 0
        return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))

    try:
        with file.path.open("rb") as stream:
            table = pq.ParquetFile(stream)
            fields, groups = table.schema_arrow, map(table.metadata.row_group, range(table.num_row_groups))
            cells = table.metadata.num_rows * len(fields)  # a value that repeats takes no room in the file
            check_growth(file, sum(group.total_byte_size for group in groups) + cells * BYTES_PER_CELL)
            inside = [field.name for field in fields if holds_photos(field.type)]
            columns = table.read([name for name in fields.names if name not in inside]).to_pydict()
            columns = {name: [_as_cell(value) for value in values] for name, values in columns.items()}
            for index, name in enumerate(inside):
                folder = unpacked(file, partial(_write_photos, table, inside))
                columns[name] = [_photo_cell(file, folder, index, row) for row in range(table.metadata.num_rows)]
    except (pa.ArrowException, OSError) as error:
        raise TuliError(f"{file.name} cannot be read as Parquet: {error}") from error
    rows = [Row(f"{file.name}, row {n}", list(cells)) for n, cells in enumerate(zip(*columns.values(), strict=True), 1)]
    return [Table(rows, list(columns))]


def _write_photos(table: Any, columns: list[str], folder: Path) -> None:
    records = (record for batch in table.iter_batches(64, columns=columns) for record in batch.to_pylist())
    for row, record in enumerate(records):
        for index, name in enumerate(columns):
            cell = record[name] if isinstance(record[name], dict) else {"bytes": record[name]}
            if cell["bytes"] is not None:
                (folder / f"{index}-{row}").write_bytes(cell["bytes"])
            elif cell.get("path"):
                (folder / f"{index}-{row}.path").write_bytes(str(cell["path"]).encode())


def _photo_cell(file: File, folder: Path, index: int, row: int) -> File | str | None:
    if (path := folder / f"{index}-{row}").exists():
        return File(f"{file.name}#{row + 1}", path)
    return link.read_bytes().decode() if (link := path.with_suffix(".path")).exists() else None
