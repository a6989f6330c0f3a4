"""Ranks tools for a query, with SQLite's FTS5 and BM25 over the rules' own words."""

import difflib
import math
import re
import sqlite3
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, pairwise, takewhile
from typing import Any, NamedTuple

from mcp_trim.search.synonyms import synonyms
from mcp_trim_rules import STOP_WORDS, LimitError, is_cjk, terms, walk

QUERY_CHARACTERS = 1_000
_QUERY_WORDS = 100
_FIELD_CHARACTERS = 8_000
# A table for each field, since FTS5 has one length for a row, and a long description would bury the name.
_WEIGHTS = {"name": 1.5, "summary": 0.6, "description": 0.5, "parameters": 0.3}
_SYNONYM, _PART, _TYPO, _CHARACTER = 0.55, 0.5, 0.7, 0.3  # Against the word itself, which counts 1.
_STOP_TERMS = frozenset(terms(" ".join(STOP_WORDS)))


class Matches(NamedTuple):
    named: list[str]  # The tools that the query spells out.
    ranked: list[str]  # Others that match it, best first.
    related: list[str]  # If those are few, tools that are like them.


def _text(value: object) -> str:
    return value[:_FIELD_CHARACTERS] if isinstance(value, str) else ""


def _parameter_texts(schema: object) -> Iterator[str]:
    try:
        nodes = walk(schema) if isinstance(schema, dict) else []
    except LimitError:
        return
    for node in nodes:
        choices = node.schema.get("enum")
        yield from map(_text, (node.key, node.schema.get("description")))
        yield from map(_text, choices if isinstance(choices, list) else ())


def _characters(pairs: list[str]) -> list[str]:
    """A Chinese word may be one character long, and so in no pair that another text has."""
    return list(dict.fromkeys(character for pair in pairs if is_cjk(pair) for character in pair))


def _fields(tool: dict[str, Any], summary: str) -> dict[str, list[str]]:
    texts = {
        "name": tool["name"],
        "summary": f"{_text(tool.get('title'))} {summary}",
        "description": tool.get("description"),
        "parameters": " ".join(_parameter_texts(tool.get("inputSchema"))),
    }
    found = {field: terms(_text(text)) for field, text in texts.items()}
    return {field: words + _characters(words) for field, words in found.items()}


class Index:
    """For one thread at a time."""

    def __init__(self, tools: Iterable[dict[str, Any]], summaries: Mapping[str, str]) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._names: list[str] = []
        self._tools_with: Counter[str] = Counter()
        execute = self._database.execute
        for field in _WEIGHTS:
            execute(f"CREATE VIRTUAL TABLE {field} USING fts5(terms, content='', tokenize=ascii)")
        for row, tool in enumerate(tools):
            fields = _fields(tool, summaries[tool["name"]])
            self._names.append(tool["name"])
            self._tools_with.update(set().union(*fields.values()))
            for field, found in fields.items():
                execute(f"INSERT INTO {field}(rowid, terms) VALUES (?, ?)", (row, " ".join(found)))
        self._database.commit()
        self._vocabulary = sorted(self._tools_with)
        self._spellings = {name.lower(): name for name in self._names} | {name: name for name in self._names}

    def __del__(self) -> None:
        self._database.close()

    def search(self, query: str, limit: int) -> Matches:
        query = query[:QUERY_CHARACTERS].strip()
        named = self._named_in(query)[:limit]
        ranked = self._ranked(query, limit - len(named), named)
        # The right tool may share no word with the query, yet be named much like one that does.
        found = named + ranked
        alike = " ".join(found[:5] if len(found) < limit else ())[:QUERY_CHARACTERS]
        return Matches(named, ranked, self._ranked(alike, limit - len(found), found))

    def _ranked(self, query: str, limit: int, excluded: list[str]) -> list[str]:
        scores = self._scores(query)
        names = (self._names[row] for row in sorted(scores, key=lambda row: (-scores[row], row)))
        return list(islice((name for name in names if name not in excluded), limit))

    def _named_in(self, query: str) -> list[str]:
        """The whole query, or those of its words that could only be a name: not `search`, but `get_user`."""
        words = [word.strip("`'\".:?!()[]") for word in re.split(r"[\s,;]+", query)]
        spelled = [query, *(w for w in words if len(words) == 1 or not (w.isalpha() and w[1:].islower()))]
        found = (self._spellings.get(word) or self._spellings.get(word.lower()) for word in spelled)
        return list(dict.fromkeys(filter(None, found)))

    def _scores(self, query: str) -> dict[int, float]:
        """Each word of the query counts once for a tool, by the best of the terms that may stand for it."""
        words = terms(query)
        wanted = [word for word in words if word not in _STOP_TERMS] or words
        wanted += [joined for a, b in pairwise(words) if (joined := a + b) in self._tools_with]
        weights = dict.fromkeys(wanted, 1.0)
        weights |= {character: _CHARACTER for character in _characters(words) if character not in weights}
        totals: dict[int, float] = defaultdict(float)
        for word, weight in list(weights.items())[:_QUERY_WORDS]:
            best: dict[int, float] = {}
            rarity = self._rarity(self._tools_with[word])
            for term, likeness in self._readings(word).items():
                # A rare synonym says no more than the common word that it stands for.
                share = likeness * min(1, rarity / self._rarity(self._tools_with[term]))
                for row, score in self._term_scores(term).items():
                    best[row] = max(best.get(row, 0), share * score)
            for row, score in best.items():
                totals[row] += weight * score
        return totals

    def _odds_against(self, holders: int) -> float:
        return (len(self._names) - holders + 0.5) / (holders + 0.5)

    def _rarity(self, holders: int) -> float:
        return math.log(1 + self._odds_against(holders))

    def _term_scores(self, term: str) -> dict[int, float]:
        scores: dict[int, float] = defaultdict(float)
        for field, weight in _WEIGHTS.items():
            matching = f"SELECT rowid, -bm25({field}) FROM {field}(?)"
            rows = self._database.execute(matching, (f'"{term}"',)).fetchall()
            # FTS5 counts a term that half of the rows hold as nothing, so our rarity replaces its own.
            scale = weight * self._rarity(len(rows)) / max(math.log(self._odds_against(len(rows))), 1e-6)
            for row, score in rows:
                scores[row] += scale * score
        return scores

    def _readings(self, word: str) -> dict[str, float]:
        """The indexed terms that a word may stand for, and how much each counts."""
        readings = dict.fromkeys(synonyms().get(word, ()), _SYNONYM)
        if len(word) >= 4:  # As in `config` and `configuration`, either way round.
            readings |= dict.fromkeys(self._beginning_with(word)[:8], _PART)
            readings |= dict.fromkeys((word[:end] for end in range(4, min(len(word), 20))), _PART)
        if word not in self._tools_with and 4 < len(word) < 30 and word not in synonyms():
            for cut in range(3, len(word) - 2):  # As in `pullrequest`.
                if word[:cut] in self._tools_with and word[cut:] in self._tools_with:
                    readings |= {word[:cut]: _PART, word[cut:]: _PART}
            close = difflib.get_close_matches(word, self._beginning_with(word[:2])[:200], 2, 0.8)
            readings |= dict.fromkeys(close, _TYPO)
        readings[word] = 1
        return {term: weight for term, weight in readings.items() if term in self._tools_with}

    def _beginning_with(self, start: str) -> list[str]:
        later = self._vocabulary[bisect_left(self._vocabulary, start) :]
        return list(takewhile(lambda term: term.startswith(start), later))
