"""Every tab, in a real browser. TULI_SCREENSHOTS names a folder for pictures of them."""

import io
import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
import tiny
from PIL import Image
from playwright.sync_api import expect

import tuli
from tuli.api.garden import COLOURS, plant

MARKUP = "<img src=x onerror=alert(1)> ${7*191} {{7*191}}"
CAPTIONS = {"en": "A {} flower for Rahim in 1971.", "bn": "একটি লাল ফুল।", "ar": "زهرة حمراء جميلة."}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, networks, own_cache):
    folder = tmp_path_factory.mktemp("studio")
    planted = plant(folder / "first", 12)
    for language, text in CAPTIONS.items():
        rows = (f"first/{photo.name},{text.format(flower.colour)}\n" for photo, flower in planted.items())
        (folder / f"{language}.csv").write_text("image,caption\n" + "".join(rows), "utf-8")
    options = tiny.options("canvasgan", networks, steps=30, split="100/0/0") | {"captioner": "default"}
    options["settings"] = {key: value for key, value in options["settings"].items() if "captioner" not in key}
    tuli.train({language: folder / f"{language}.csv" for language in CAPTIONS}, folder / "model", **options)
    first, *_ = plant(folder / "new", 3, seed=4)
    first.rename(first.with_name(f"{MARKUP}.jpg"))
    (folder / "broken.jpg").write_text("no photo")
    return folder


@pytest.fixture(scope="module")
def address(folder):
    command = [sys.executable, "-m", "tuli", "serve", "model", "--photos", "new", "--port", "0"]
    (folder / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(folder / "temporary")}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
        finally:
            server.send_signal(signal.SIGTERM)
            assert "Traceback" not in server.communicate(timeout=30)[1]
    assert list((folder / "temporary").glob("tuli-uploads-*")) == []


@pytest.fixture(scope="module")
def opened(browser, address):
    page, requests = browser.new_page(viewport={"width": 1200, "height": 900}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    expect.set_options(timeout=20_000)
    yield page
    assert [url for url in requests if not url.startswith((address, "data:", "blob:"))] == []
    page.close()


@pytest.fixture
def tab(opened, request):
    def show(name):
        opened.get_by_role("tab", name=name).click()
        return opened.get_by_role("tabpanel").filter(visible=True)

    yield show
    if shots := os.environ.get("TULI_SCREENSHOTS"):
        opened.screenshot(path=Path(shots, f"{request.node.name}.png"), full_page=True)
    assert opened.locator("[onerror]").count() == 0
    assert "1337" not in opened.inner_text("body")


def direction(locator):
    return locator.evaluate("element => getComputedStyle(element).direction")


def test_caption(tab, folder):
    panel = tab("Caption")
    panel.locator("input[type=file]").set_input_files([folder / "new" / "0002.jpg", folder / "broken.jpg"])
    expect(panel.locator(".caption")).to_have_text(
        tuli.load(folder / "model").caption(folder / "new" / "0002.jpg").text
    )
    expect(panel.get_by_role("alert")).to_contain_text("broken.jpg: is damaged")
    expect(panel.locator(".looks figcaption").last).to_have_text("1971")
    panel.get_by_label("bn").check()
    expect(panel.locator(".caption")).to_have_text(CAPTIONS["bn"])
    panel.get_by_label("ar", exact=True).check()
    expect(panel.locator(".caption")).to_have_text(CAPTIONS["ar"])
    assert direction(panel.locator(".caption")) == "rtl"


def test_draw(tab, folder):
    panel = tab("Draw")
    prompt, pictures = panel.get_by_label("Prompt"), panel.locator(".pictures img")
    prompt.press("Enter")
    expect(panel.get_by_role("alert")).to_have_text("Type what to draw.")
    prompt.fill(MARKUP)
    prompt.press("Enter")
    expect(panel.get_by_role("alert")).to_contain_text(f'knows no word of "{MARKUP}"')
    panel.get_by_label("Seed").fill("7")
    prompt.fill("red zebra flower")
    prompt.press("Enter")
    expect(pictures).to_have_count(8)
    expect(panel.locator("mark")).to_have_text("zebra")
    expect(panel.get_by_role("heading", name="Step 4")).to_be_visible()
    first, second = (pictures.nth(number).get_attribute("src") for number in (0, 1))
    panel.get_by_label("Blend into").fill("লাল")
    prompt.press("Enter")
    expect(pictures.nth(1)).not_to_have_attribute("src", second)
    assert pictures.first.get_attribute("src") == first
    panel.locator("input[type=file]").set_input_files(folder / "new" / "0002.jpg")
    expect(prompt).to_have_value(re.compile("flower for Rahim"))
    expect(pictures).to_have_count(8)


def test_search(tab, folder):
    panel = tab("Search")
    panel.get_by_label("Look for").fill("flower")
    panel.get_by_label("Look for").press("Enter")
    expect(panel.locator(".matches img")).to_have_count(3)
    expect(panel.locator(".matches")).to_contain_text(MARKUP)
    panel.locator("input[type=file]").set_input_files(folder / "new" / "0003.jpg")
    expect(panel.locator("figcaption").first).to_have_text("1.00 · new/0003.jpg")


def test_review_from_the_keyboard_closes_the_loop(tab, opened, folder, tmp_path):
    panel = tab("Review")
    box, card = panel.locator("#decision input"), panel.locator("#card")
    expect(card.locator("mark")).to_have_text(["Rahim", "1971"])
    expect(card).to_contain_text("The most similar training photo")
    expect(box).to_be_focused()
    accepted = box.input_value()
    opened.keyboard.press("Enter")
    expect(card).to_contain_text("1 of 3 decided")
    skipped = card.locator("figcaption").first.inner_text()
    opened.keyboard.press("PageDown")
    expect(card.locator("figcaption").first).not_to_have_text(skipped)
    box.fill(f"={MARKUP} marigold")
    opened.keyboard.press("Enter")
    expect(card.locator("figcaption").first).to_have_text(skipped)
    box.fill("")
    opened.keyboard.press("Enter")
    expect(card.get_by_role("alert")).to_contain_text("Not saved")

    reviewed = folder / "new" / "reviewed.csv"
    assert sorted(each["captions"] for each in tuli.check(reviewed).listing()) == [[f"={MARKUP} marigold"], [accepted]]
    better = tuli.train([f"en={folder / 'en.csv'}", reviewed], tmp_path, from_model=folder / "model", steps=1)
    assert (better.languages, "marigold" in better.captioner.vocabulary) == (list(CAPTIONS), True)


def test_report(tab):
    report = tab("Report").frame_locator("iframe")
    expect(report.get_by_role("heading", name="Training", exact=True)).to_be_visible()


def test_clients_get_their_own_results(address, folder):
    model, prompts = tuli.load(folder / "model"), [f"{colour} flower" for colour in COLOURS]
    photos = sorted(folder.glob("first/*"))

    def ask(number):
        prompt, photo = prompts[number % len(prompts)], photos[number % len(photos)]
        drawn = httpx.get(f"{address}/api/draw", params={"prompt": prompt, "seed": number}, timeout=60)
        written = httpx.post(f"{address}/api/caption", content=photo.read_bytes(), timeout=60).json()
        found = httpx.get(f"{address}/api/search", params={"query": prompt, "k": 1}, timeout=60).json()
        return (prompt, number, photo), (Image.open(io.BytesIO(drawn.content)).tobytes(), written["caption"], found[0])

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(ask, range(16)))
    for (prompt, seed, photo), (picture, caption, match) in answers:
        assert (picture, caption) == (model.draw(prompt, seed=seed)[0].tobytes(), model.caption(photo).text)
        assert match["score"] == pytest.approx(model.search(prompt, folder / "new", 1)[0].score)


def test_a_bad_request_gets_a_message(address):
    assert "The photo: is damaged" in httpx.post(f"{address}/api/caption", content=b"no photo").json()["error"]
    assert httpx.get(f"{address}/api/draw", params={"prompt": ""}).status_code == 400


def test_it_serves_no_other_file_and_no_other_site(address, folder):
    private = shutil.copy(folder / "first" / "0001.jpg", folder / "private.jpg")
    assert httpx.get(f"{address}/gradio_api/file={private}").status_code == 403
    as_query = httpx.get(f"{address}/api/search", params={"query": "private.jpg"})
    assert "knows no word" in as_query.json()["error"]
    for headers in (
        {"Host": "elsewhere.invalid"},
        {"Origin": "http://elsewhere.invalid"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert httpx.get(f"{address}/report", headers=headers).status_code == 403
