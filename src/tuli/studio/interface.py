"""The HTTP interface, for programs. docs/studio.md describes it."""

import io
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse

from tuli.api.draw import save_png
from tuli.data.photo import Photo
from tuli.errors import TuliError
from tuli.model.folder import REPORT, RUN
from tuli.report.findings import Findings
from tuli.report.training import training_page
from tuli.studio.desk import LARGEST_UPLOAD, MOST_MATCHES, Desk

# The file may be a stranger's.
REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"


def add_routes(app: FastAPI, desk: Desk) -> None:
    model = desk.model

    @app.exception_handler(TuliError)
    def refuse(_: Request, error: TuliError) -> Response:
        return JSONResponse({"error": str(error)}, 400)

    @app.post("/api/caption")
    async def caption(request: Request, language: str | None = None) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, "photo")).open("wb") as file:
                async for chunk in request.stream():
                    if file.write(chunk) and file.tell() > LARGEST_UPLOAD:
                        raise TuliError(f"The photo is larger than {LARGEST_UPLOAD // 2**20} MB.")
            photo = replace(await run_in_threadpool(Photo.from_path, path), name="The photo")
            result = await run_in_threadpool(model.caption, [photo], language=language)
        return {"caption": result[0].text, "confidence": result[0].confidence}

    @app.get("/api/draw")
    def draw(
        prompt: str, seed: int | None = None, guidance: Annotated[float | None, Query(ge=0, le=20)] = None
    ) -> Response:
        save_png(model.draw(prompt, seed=seed, guidance=guidance)[0], file := io.BytesIO())
        return Response(file.getvalue(), media_type="image/png")

    @app.get("/api/search")
    def search(query: str, k: Annotated[int, Query(le=MOST_MATCHES)] = 10) -> list[dict[str, Any]]:
        return [{"image": path, "score": score} for path, score in desk.index.search_text(query, k)]

    @app.get("/report")
    def report() -> Response:
        path = model.folder / REPORT
        if path.is_file() and not path.is_symlink():
            page: bytes | str = path.read_bytes()
        else:  # an exported model has none
            page = training_page(Findings(model.folder.absolute().name, model, model.folder / RUN))
        return HTMLResponse(page, headers={"Content-Security-Policy": REPORT_POLICY})
