"""Ranks tools for a query, with BM25 over the rules' own words."""

import difflib
import math
import re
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
# Each field is scored apart, or a long description would bury the name.
_WEIGHTS = {"name": 1.5, "summary": 0.6, "description": 0.5, "parameters": 0.3}
_SYNONYM, _PART, _TYPO, _CHARACTER = 0.55, 0.5, 0.7, 0.3  # Against the word itself, which counts 1.
_K1, _B = 1.2, 0.75  # BM25's usual constants.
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
    def __init__(self, tools: Iterable[dict[str, Any]], summaries: Mapping[str, str]) -> None:
        fields = {tool["name"]: _fields(tool, summaries[tool["name"]]) for tool in tools}
        self._names = list(fields)
        self._term_scores: dict[str, dict[int, float]] = {}
        """For each term, its score in each tool that has it, by the tool's place in the list."""
        for field, weight in _WEIGHTS.items():
            self._add_field([of_tool[field] for of_tool in fields.values()], weight)
        self._vocabulary = sorted(self._term_scores)
        self._spellings = {name.lower(): name for name in self._names} | {name: name for name in self._names}

    def _add_field(self, texts: list[list[str]], weight: float) -> None:
        tools_with = Counter(term for text in texts for term in set(text))
        rarity = {term: self._rarity(count) for term, count in tools_with.items()}
        all_terms = sum(map(len, texts)) or 1
        for row, text in enumerate(texts):
            damping = _K1 * (1 - _B + _B * len(text) * len(texts) / all_terms)
            for term, times in Counter(text).items():
                bm25 = rarity[term] * times * (_K1 + 1) / (times + damping)
                scores = self._term_scores.setdefault(term, {})
                scores[row] = scores.get(row, 0) + weight * bm25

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
        wanted += [joined for a, b in pairwise(words) if (joined := a + b) in self._term_scores]
        weights = dict.fromkeys(wanted, 1.0)
        weights |= {character: _CHARACTER for character in _characters(words) if character not in weights}
        totals: dict[int, float] = defaultdict(float)
        for word, weight in list(weights.items())[:_QUERY_WORDS]:
            best: dict[int, float] = {}
            rarity = self._rarity(len(self._term_scores.get(word, ())))
            for term, likeness in self._readings(word).items():
                # A rare synonym says no more than the common word that it stands for.
                share = likeness * min(1, rarity / self._rarity(len(self._term_scores[term])))
                for row, score in self._term_scores[term].items():
                    best[row] = max(best.get(row, 0), share * score)
            for row, score in best.items():
                totals[row] += weight * score
        return totals

    def _rarity(self, tools_with: int) -> float:
        return math.log(1 + (len(self._names) - tools_with + 0.5) / (tools_with + 0.5))

    def _readings(self, word: str) -> dict[str, float]:
        """The indexed terms that a word may stand for, and how much each counts."""
        readings = dict.fromkeys(synonyms().get(word, ()), _SYNONYM)
        if len(word) >= 4:  # As in `config` and `configuration`, either way round.
            readings |= dict.fromkeys(self._beginning_with(word)[:8], _PART)
            readings |= dict.fromkeys((word[:end] for end in range(4, min(len(word), 20))), _PART)
        if word not in self._term_scores and 4 < len(word) < 30 and word not in synonyms():
            for cut in range(3, len(word) - 2):  # As in `pullrequest`.
                if word[:cut] in self._term_scores and word[cut:] in self._term_scores:
                    readings |= {word[:cut]: _PART, word[cut:]: _PART}
            close = difflib.get_close_matches(word, self._beginning_with(word[:2])[:200], 2, 0.8)
            readings |= dict.fromkeys(close, _TYPO)
        readings[word] = 1
        return {term: weight for term, weight in readings.items() if term in self._term_scores}

    def _beginning_with(self, start: str) -> list[str]:
        later = self._vocabulary[bisect_left(self._vocabulary, start) :]
        return list(takewhile(lambda term: term.startswith(start), later))
