"""The table of search scores."""

import numpy as np
import torch

from tuli.api.evaluate.contest import Contest
from tuli.metrics.captions import signed
from tuli.metrics.recall import RANKS, recall
from tuli.metrics.table import Column, Table

QUERIES_AT_ONCE = 256


def score_search(contest: Contest) -> Table:
    """Each test caption looks for its photo among the test photos, and each photo for one of its captions."""
    texts, resampling = [text for own in contest.references for text in own], contest.resampling
    counts = np.array([len(own) for own in contest.references])
    numbers = np.arange(len(counts))
    owners = numbers.repeat(counts)
    table = Table("search", contest.language, f"split:test|photos:{len(counts)}|captions:{len(texts)}|{signed()}")
    for findings, _ in contest.entrants:
        embedding, features = findings.model.embedding, contest.seen_by(findings.model).features
        photos = torch.cat([embedding.of_photos(seen) for seen in features.batches()]).cpu().numpy()
        captions = embedding.of_texts(texts).cpu().numpy()
        forth, back = _found(captions, owners, photos, numbers), _found(photos, numbers, captions, owners)
        scores = {
            f"caption_to_photo_r{k}": resampling.ratio(np.bincount(owners, found), counts)
            for k, found in zip(RANKS, forth.T, strict=True)
        }
        scores |= {f"photo_to_caption_r{k}": resampling.mean(found) for k, found in zip(RANKS, back.T, strict=True)}
        table.scored.append(Column(findings.name, "model", scores))
    return table


def _found(queries: np.ndarray, wanted: np.ndarray, answers: np.ndarray, owners: np.ndarray) -> np.ndarray:
    batches = (slice(start, start + QUERIES_AT_ONCE) for start in range(0, len(queries), QUERIES_AT_ONCE))
    return 100 * np.concatenate([recall(queries[rows] @ answers.T, wanted[rows, None] == owners) for rows in batches])
