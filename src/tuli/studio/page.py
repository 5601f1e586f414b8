"""The tabs and their controls."""

from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI

from tuli.studio.desk import LARGEST_UPLOAD, Desk
from tuli.studio.views import Views, view

HERE = Path(__file__).parent
# Only the page calls these, and any number of pages may at once.
PAGE_ONLY: dict[str, Any] = {"api_visibility": "private", "queue": False, "show_progress": "hidden"}
TEXT: dict[str, Any] = {"max_lines": 1, "html_attributes": gr.InputHTMLAttributes(autocomplete="off")}


def mount(app: FastAPI, desk: Desk) -> None:
    views, model = Views(desk), desk.model
    with gr.Blocks(title="tuli", analytics_enabled=False) as page:
        gr.HTML(view("heading", model=model), padding=False)
        if model.captioner:
            with gr.Tab("Caption"):
                _caption_tab(views)
        if model.painter:
            with gr.Tab("Draw"):
                _draw_tab(views)
        with gr.Tab("Search"):
            _search_tab(views)
        if model.captioner:
            with gr.Tab("Review") as tab:
                _review_tab(views, tab)
        with gr.Tab("Report"):
            gr.HTML('<iframe src="report" title="The report" class="report"></iframe>', padding=False)
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    head = f"<script>{(HERE / 'studio.js').read_text()}</script>"
    options: dict[str, Any] = {"footer_links": [], "ssr_mode": False, "enable_monitoring": False, "mcp_server": False}
    gr.mount_gradio_app(
        app, page, "/", theme=theme, css_paths=HERE / "studio.css", head=head, max_file_size=LARGEST_UPLOAD, **options
    )


def _caption_tab(views: Views) -> None:
    photos, language = _photos("Photos", "multiple"), _language(views)
    shown = gr.HTML(elem_id="captions")
    gr.on([photos.change, language.input], views.caption, [photos, language], shown, **PAGE_ONLY)


def _draw_tab(views: Views) -> None:
    settings = views.model.check_drawing([]).settings
    with gr.Row(equal_height=True):
        prompt = gr.Textbox(label="Prompt", scale=3, **TEXT)
        last = gr.Textbox(label="Blend into", placeholder="A second prompt, if you like", scale=2, **TEXT)
        button = gr.Button("Draw", variant="primary", scale=0)
    with gr.Row():
        count = gr.Slider(1, 32, 8, step=1, label="Pictures")
        seed = gr.Textbox(label="Seed", placeholder="A new one each time", **TEXT)
        usual = getattr(settings, "guidance", None)
        guidance = gr.Slider(0, max(8, usual or 0), usual or 0, step=0.25, label="Guidance", visible=usual is not None)
    shown = gr.HTML(elem_id="drawn")
    gr.on(
        [button.click, prompt.submit, last.submit, seed.submit],
        views.draw,
        [prompt, last, count, seed, guidance],
        shown,
        **PAGE_ONLY,
    )
    if views.model.captioner:
        photo, language = _photos("Or caption a photo, and draw it again from its caption"), _language(views)
        photo.upload(views.redraw, [photo, language, count, seed, guidance], [prompt, shown], **PAGE_ONLY)


def _search_tab(views: Views) -> None:
    if not views.desk.photos:
        gr.HTML(view("message", message="To search a folder, start the studio with --photos DIR."))
        return
    with gr.Row(equal_height=True):
        query = gr.Textbox(label="Look for", scale=3, **TEXT)
        button = gr.Button("Search", variant="primary", scale=0)
    photo = _photos("Or look for photos like this one")
    shown = gr.HTML(elem_id="found")
    gr.on([button.click, query.submit], views.search, query, shown, **PAGE_ONLY)
    photo.upload(views.search_by_photo, photo, shown, **PAGE_ONLY)


def _review_tab(views: Views, tab: gr.Tab) -> None:
    if not views.desk.review:
        gr.HTML(view("message", message="To review a folder's captions, start the studio with --photos DIR."))
        return
    language, card = _language(views), gr.HTML("<p>Captioning the folder…</p>", elem_id="card")
    text = gr.Textbox(label="Caption", info="Change it or leave it, and press Enter.", elem_id="decision", **TEXT)
    place = gr.Textbox(f"-1 {views.model.languages[0]}", visible="hidden")
    with gr.Row():
        back = gr.Button("Back (Page Up)", elem_id="back")
        skip = gr.Button("Skip (Page Down)", elem_id="skip")
        save = gr.Button("Save (Enter)", variant="primary")
    outputs = [card, text, place]
    for event in (
        gr.on([tab.select, language.input], views.begin_review, language, outputs, **PAGE_ONLY),
        gr.on([text.submit, save.click], views.decide, [place, text], outputs, **PAGE_ONLY),
        skip.click(views.skip, place, outputs, **PAGE_ONLY),
        back.click(views.back, place, outputs, **PAGE_ONLY),
    ):
        event.then(None, js="() => document.querySelector('#decision input').focus()")


def _language(views: Views) -> gr.Radio:
    languages = views.model.languages
    return gr.Radio(languages, value=languages[0], label="Language", container=False, visible=len(languages) > 1)


def _photos(label: str, count: Any = "single") -> gr.File:
    """Files rather than images, so that tuli opens them as the commands do."""
    files = gr.File(label=label, file_count=count, height=110, elem_classes="drop")
    vars(files)["async_move_resource_to_block_cache"] = _uploads_only
    return files


async def _uploads_only(path: str) -> str:
    """In place of Gradio's own step, which would fetch an address that is given as a file."""
    if not Path(path).is_file():
        raise gr.Error("Only uploaded files are taken.", print_exception=False)
    return path
