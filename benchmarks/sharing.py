"""Times the studio in a browser and under load, and compares the ONNX export with tuli.

python benchmarks/sharing.py MODEL PHOTOS PROMPT

MODEL has the default captioner and painter. PHOTOS is a folder of at least 100 real photos.
"""

import importlib.util
import io
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import torch
from PIL import Image
from playwright.sync_api import sync_playwright

import tuli
from tuli.api.export.graphs import GivenNoise
from tuli.painters.base import as_image

# The pictures and their scores, and not the marks that show while the page waits.
RESULT = "at => [...document.querySelectorAll(`${at} img, ${at} figcaption`)].map(e => e.src ?? e.innerText).join()"


def in_browser(address: str, photos: list[Path], prompt: str, scratch: Path) -> None:
    """From the key or the drop to the result on the page. No photo has been seen before."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)

        def timed(tab: str, act, shown: str) -> None:
            page.get_by_role("tab", name=tab).click()
            panel, seconds = page.get_by_role("tabpanel").filter(visible=True), []
            for number in range(5):
                page.wait_for_timeout(500)
                before, began = page.evaluate(RESULT, shown), time.monotonic()
                act(panel, number)
                page.wait_for_function(f"([at, old]) => ({RESULT})(at) != old", arg=[shown, before])
                seconds.append(time.monotonic() - began)
            print(f"{tab}: {median(seconds):.2f} s, and {max(seconds):.2f} s at worst")

        def drop(panel, number: int) -> None:
            Image.open(photos[number]).rotate(time.time() % 5).save(path := scratch / f"{number}.jpg")
            panel.locator("input[type=file]").first.set_input_files(path)

        def typing(label: str):
            def act(panel, number: int) -> None:
                panel.get_by_label(label).fill(" ".join([prompt, *["red"] * number]))
                panel.get_by_label(label).press("Enter")

            return act

        timed("Caption", drop, "#captions")
        timed("Draw", typing("Prompt"), "#drawn")
        timed("Search", typing("Look for"), "#found")


def under_load(address: str, model: tuli.Model, photos: list[Path], prompt: str) -> None:
    index, client = model.index(photos[0].parent), httpx.Client(base_url=address, timeout=60)
    queries = [caption.text for caption in model.caption(photos)]

    def ask(n: int) -> object:
        if n % 3 == 0:
            return client.post("/api/caption", content=photos[n % 100].read_bytes()).json()["caption"]
        if n % 3 == 1:
            return Image.open(
                io.BytesIO(client.get("/api/draw", params={"prompt": prompt, "seed": n}).content)
            ).tobytes()
        return client.get("/api/search", params={"query": queries[n % 100]}).json()[0]["image"]

    def expected(n: int) -> object:
        if n % 3 == 1:
            return model.draw(prompt, seed=n)[0].tobytes()
        return index.search(queries[n % 100])[0].path if n % 3 else queries[n % 100]

    began = time.monotonic()
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(ask, range(200)))
    seconds = time.monotonic() - began
    print(f"8 clients: {sum(each == expected(n) for n, each in enumerate(answers))} of 200 right, in {seconds:.1f} s")


def as_onnx(model: tuli.Model, photos: list[Path], prompt: str, scratch: Path) -> None:
    spec = importlib.util.spec_from_file_location("example", tuli.export(model, scratch, onnx=True) / "onnx/example.py")
    spec.loader.exec_module(example := importlib.util.module_from_spec(spec))
    same = sum(example.caption(photo) == ours.text for photo, ours in zip(photos, model.caption(photos), strict=True))
    worst = 0
    for noise in torch.randn(100, example.facts()["painter"]["noise"]):
        ours = as_image(model.painter.paint(model.painter.read(prompt)[None], GivenNoise(noise), None)[0])
        worst = max(worst, np.abs(np.asarray(ours, int) - np.asarray(example.draw(prompt, noise.numpy()))).max())
    print(f"ONNX: {same} of {len(photos)} captions are the same, and 100 pictures differ by at most {worst} of 255")


def main(folder: str, within: str, prompt: str) -> None:
    model, photos = tuli.load(folder), sorted(Path(within).glob("*.jpg"))[:100]
    command = [sys.executable, "-m", "tuli", "serve", folder, "--photos", within, "--port", "0"]
    with tempfile.TemporaryDirectory() as scratch:
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                address = next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line)))
                in_browser(address, photos, prompt, Path(scratch))
                under_load(address, model, photos, prompt)
            finally:
                server.terminate()
        as_onnx(model, photos, prompt, Path(scratch, "shared"))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 4 else sys.exit(__doc__)
