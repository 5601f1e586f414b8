import csv
import io
import json
import unicodedata
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tuli import TuliError
from tuli.data import read_corpus, read_lines
from tuli.data.decoding import as_text
from tuli.data.delimited import DELIMITERS, find_delimiter, split_rows

BOTH = {"set/a.jpg": ["A dog, running"], "set/b.jpg": ["A café at night"]}
CLEAN = 'image,caption\na.jpg,"A dog, running"\nb.jpg,A café at night\n'
RECORDS = [{"file_name": "a.jpg", "text": "A dog, running"}, {"file_name": "b.jpg", "text": "A café at night"}]
SCRIPTS = [
    "র\u200d্যাবের ২টি গাড়ি দাঁড়িয়ে আছে।",
    "एक लड़का दौड़ रहा है।",
    "كلب يركض، على الشاطئ",
    "一只狗在草地上跑。",
    "犬が走っている",
    "สุนัขวิ่งบนหญ้า",
    "Собака бежит",
    "🐕🏃\u200d♀️",
    "Zoë à São Paulo",
]


@pytest.fixture(autouse=True)
def photos(here, write):
    write({"set/a.jpg": 1, "set/b.jpg": 2})


def save_workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("set/book.xlsx")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace('"', ""),
        CLEAN.replace("image,caption", " IMAGE , Caption "),
        CLEAN.replace("image,caption", "ছবি,বর্ণনা"),
        CLEAN.replace("image,caption\n", ""),
        CLEAN.replace("image,caption\n", "").replace('"', ""),
        CLEAN.replace("dog, running", "dog,\nrunning"),
        CLEAN.replace("b.jpg", "image,caption\nb.jpg"),
        CLEAN.replace(".jpg", ""),
        CLEAN.replace(".jpg", ".jpg#0"),
        "a.jpg#0\tA dog, running\tchecked\nb.jpg#0\tA café at night\tchecked",
        CLEAN.replace("caption", "caption,").replace("night", "night,ask who took it"),
        'a.jpg#0\t"A dog, running"\nb.jpg#0\tA café at night',
        f"Our photos, summer 2020\n\n{CLEAN}",
        *(f"image{d}caption\na.jpg{d}A dog, running\nb.jpg{d}A café at night" for d in ";\t|"),
        "sep=;\nimage;caption\na.jpg;A dog, running\nb.jpg;A café at night",
        "A dog, running;a.jpg\nA café at night;b.jpg",
        'image, caption\na.jpg, "A dog, running" \nb.jpg, A café at night',
        "image_name| comment_number| comment\na.jpg| 0| A dog , running\nb.jpg| 0| A café at night",
        ',id,file,caption,comment\n0,1,a.jpg,"A dog, running",check this\n1,2,b.jpg,A café at night,\n',
        "image,captions\na.jpg,\"['A dog, running']\"\nb.jpg,['A café at night']",
    ],
)
@pytest.mark.parametrize("name", ["captions.csv", "captions.txt"])
def test_a_table_as_people_save_it(name, content, write, captions, problems):
    write({f"set/{name}": content})
    assert captions() == captions(f"set/{name}") == BOTH
    assert problems() == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("metadata.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
        ("lines.json", "\n".join(map(json.dumps, RECORDS))),
        ("list.jsonl", json.dumps(RECORDS, indent=2)),
        ("records.json", json.dumps(RECORDS, indent=2)),
        ("wrapped.json", json.dumps({"version": 1, "data": RECORDS})),
        ("pairs.json", json.dumps([list(record.values()) for record in RECORDS])),
        ("mapping.json", json.dumps({"a.jpg": ["A dog, running"], "b.jpg": "A café at night"})),
        ("nested.json", json.dumps({"a": {"caption": "A dog, running"}, "b": {"caption": "A café at night"}})),
    ],
)
def test_json_in_its_usual_shapes(name, content, write, captions):
    write({f"set/{name}": content})
    assert captions() == BOTH


@pytest.mark.parametrize("caption", ["NA", "1984", "null", '"Stop" on a sign', '"An open quote', 'A 5" nail', *SCRIPTS])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_caption_comes_through_whole(caption, encoding, write, captions):
    text = f'image,caption\na.jpg,{unicodedata.normalize("NFD", caption)}\nb.jpg,A sign says "go"\n'
    write({"set/captions.csv": text.encode(encoding)})
    assert captions() == {"set/a.jpg": [unicodedata.normalize("NFC", caption)], "set/b.jpg": ['A sign says "go"']}


def test_an_open_quote_swallows_no_row(write, captions):
    write({"set/captions.csv": 'image,caption\na.jpg,"A dog\nb.jpg,A nail of 5"\n'})
    assert captions() == {"set/a.jpg": ['"A dog'], "set/b.jpg": ['A nail of 5"']}


def test_numbered_caption_columns_are_all_read(write, captions, problems):
    write({"set/captions.csv": "photo,Caption 1,Caption 2\na.jpg,A dog,A puppy\nb.jpg,A cat\n"})
    assert captions() == {"set/a.jpg": ["A dog", "A puppy"], "set/b.jpg": ["A cat"]}
    assert problems() == []


@pytest.mark.parametrize("header", ["image,caption_en,caption_de\n", "image,english,german\n", ""])
def test_doubtful_caption_columns_are_listed_and_chosen(header, write, captions):
    write({"set/captions.csv": f"{header}a.jpg,A dog,Ein Hund\nb.jpg,A cat,Eine Katze\n"})
    with pytest.raises(TuliError, match=r"columns .+, .+ may all hold captions.*--caption-column"):
        captions()
    assert captions(caption_column="3")["set/a.jpg"] == ["Ein Hund"]
    assert captions(caption_column=header[6:].upper().strip() or "2,3")["set/a.jpg"] == ["A dog", "Ein Hund"]


def test_doubtful_photo_columns_are_listed_and_chosen(write, captions):
    write({"set/captions.csv": "before,after,caption\na.jpg,b.jpg,A new roof\n"})
    with pytest.raises(TuliError, match=r'"before", "after".*--image-column'):
        captions()
    assert captions(image_column="after") == {"set/b.jpg": ["A new roof"]}
    with pytest.raises(TuliError, match=r'no column "later".*"before", "after", "caption"'):
        captions(image_column="later")


def test_a_header_is_not_taken_for_a_photo_of_that_name(write, captions):
    write({"set/image.jpg": 3, "set/c.csv": CLEAN})
    assert captions() == BOTH


def test_a_file_of_mixed_encodings_gives_no_garbled_caption(write, captions, problems):
    plain = "a.jpg,A dog runs over the grass\n" * 20
    write({"set/c.csv": f"{plain}b.jpg,Un café\n".encode() + "b.jpg,Un thé\n".encode("cp1252")})
    assert captions()["set/b.jpg"] == ["Un thé"]
    assert ("garbled-caption", "set/c.csv:21") in problems()


def test_row_numbers_are_not_taken_for_photos(write, captions):
    write({"set/1.jpg": 3, "set/2.jpg": 4, "set/c.csv": "id,image,caption\n1,2.jpg,A dog\n2,1.jpg,A cat\n"})
    assert captions() == {"set/2.jpg": ["A dog"], "set/1.jpg": ["A cat"]}


def test_faulty_rows_are_named_by_their_line(write, problems):
    rows = ['a.jpg,"Two\nlines",x', "b.jpg", "gone.jpg,A cat,x", ",A cow,x", "a.jpg,A dog, a cat,x", "a.jpg,{},x"]
    write({"set/c.csv": "\n".join(["image,caption,author", *rows])})
    assert sorted(problems()) == [
        ("bad-row", "set/c.csv:7"),
        ("empty-caption", "set/c.csv:4"),
        ("empty-caption", "set/c.csv:8"),
        ("missing-photo", "set/c.csv:5"),
        ("missing-photo", "set/c.csv:6"),
        ("uncaptioned-photo", "set/b.jpg"),
    ]


def test_a_workbook_with_a_title_numbers_and_notes(write, captions):
    write({"set/7.jpg": 3})
    rows = [["Summer"], [], [None, "Photo", "Caption"], [None, "a.jpg", "A dog"], [None, 7, 1984.0]]
    save_workbook(Notes=[["Ask the neighbours"]], Photos=rows)
    assert captions() == {"set/a.jpg": ["A dog"], "set/7.jpg": ["1984"]}


def test_rival_sheets_are_listed_and_chosen(captions, splits):
    save_workbook(Old=[["a.jpg", "A dog"]], New=[["b.jpg", "A cat"]])
    with pytest.raises(TuliError, match=r"(?s)book\.xlsx#Old.*book\.xlsx#New"):
        captions()
    assert captions("set/book.xlsx#new") == captions("set#book.xlsx#New") == {"set/b.jpg": ["A cat"]}
    with pytest.raises(TuliError, match="It has: Old, New"):
        captions("set/book.xlsx#Other")
    save_workbook(Train=[["a.jpg", "A dog"]], Test=[["b.jpg", "A cat"]])
    assert splits() == {"set/a.jpg": "train", "set/b.jpg": "test"}


def test_parquet_that_names_its_photos(captions):
    pq.write_table(pa.Table.from_pylist(RECORDS), "set/metadata.parquet")
    assert captions() == BOTH


def test_parquet_with_the_photos_inside(jpeg):
    Path("data").mkdir()
    for seed, split in enumerate(["train", "test"]):
        photos = [{"bytes": jpeg(seed), "path": "../same.jpg"}, None]
        table = pa.table({"image": photos, "caption": [["A dog", "A pup"], ["Nothing"]]})
        pq.write_table(table, f"data/{split}-00000-of-00001.parquet")
    corpus = read_corpus("data")
    assert [(one.split, len(one.captions), one.photo.open().size) for one in corpus.examples] == [
        ("test", 2, (48, 40)),
        ("train", 2, (48, 40)),
    ]
    assert [problem.kind for problem in corpus.problems] == ["missing-photo"] * 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.json", '[\n{"image": "a.jpg",]', r"c\.json:2: this is not valid JSON"),
        ("c.jsonl", '{"image": "a.jpg"}\n\n{oops', r"c\.jsonl:3: this is not valid JSON"),
        ("c.json", "[" * 100_000, "nested too deeply"),
        ("c.xlsx", "text", "cannot be read as a workbook"),
        ("c.xls", "text", r"Save it as \.xlsx"),
        ("c.parquet", "text", "cannot be read as Parquet"),
        ("c.csv", "", "no rows"),
        ("c.csv", "image,caption\n", "no rows"),
        ("c.csv", "image,label\na.jpg,3\n", "--caption-column"),
        ("c.csv", "image,caption\nx.jpg,A dog\n", r"(?s)no usable photo.*--images.*c\.csv:2: x\.jpg"),
        ("c.csv", "image,caption\na.jpg,Собака бежит по траве\n".encode("cp1251"), "Save it as UTF-8"),
        ("c.csv", "image,caption\na.jpg,草の上を走っている犬\n".encode("cp932"), "Save it as UTF-8"),
    ],
    ids=range(12),
)
def test_a_bad_file_gets_its_cause(name, content, message, write):
    write({f"set/{name}": content})
    for data in ("set", f"set/{name}"):
        with pytest.raises(TuliError, match=message):
            read_corpus(data)


def test_lines_of_a_text_file(write):
    write({"words.txt": " লাল ফুল \r\n\r\nred\r\n".encode("utf-16")})
    assert read_lines("words.txt") == ["লাল ফুল", "red"]
    with pytest.raises(TuliError, match=r"absent\.txt"):
        read_lines("absent.txt")


@given(
    st.lists(
        st.sampled_from([*" ".join(SCRIPTS).split(), "猫", "aБcДe", "é", "—", "½", "°", "\n", "1.jpg,"]), min_size=1
    )
)
@example(["aБcДe"])
@example(["a.jpg,猫\n" * 400])
def test_utf8_is_never_taken_for_anything_else(parts):
    text = " ".join(parts)
    assert as_text(text.encode(), "file") == as_text(text.encode("utf-8-sig"), "file") == text


@given(
    st.lists(st.lists(st.text('ab ,;|\t"\nক', max_size=8), min_size=2, max_size=4), max_size=5),
    st.sampled_from(DELIMITERS),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_rows_come_back_as_the_csv_module_wrote_them(rows, delimiter, quoting):
    csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(rows)
    assert [cells for _, cells in split_rows(text.getvalue(), delimiter)] == [r for r in rows if "".join(r).strip()]


@given(st.lists(st.text("ab ,;|", min_size=1), min_size=1, max_size=5), st.sampled_from(DELIMITERS))
def test_the_delimiter_is_found_whatever_the_captions_hold(captions, delimiter):
    assert find_delimiter("\n".join(f"a.jpg{delimiter}{caption}" for caption in captions)) == delimiter
