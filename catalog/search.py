"""Fuzzy search for models: by parts of words, initials and typos, with an optional level at the end."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, compress

from .choice import RequestedEffort
from .levels import SPELLINGS
from .models import Model

MAX_QUERY = 300
_SHORTEST_LEVEL_PREFIX = 2


def split_level(query: str) -> tuple[str, RequestedEffort]:
    """Splits a trailing level off a query, as in `sol high`. After other words, a prefix of the level is enough."""
    words = re.sub(r"\b(extra|x)[- ]hi?g?h?$|\bextra$", "xhigh", query.lower().strip()).split()
    if not words:
        return "", None
    *rest, last = words
    if last in SPELLINGS:
        return " ".join(rest), SPELLINGS[last] or "default"
    if rest and len(last) >= _SHORTEST_LEVEL_PREFIX:
        for spelling, level in SPELLINGS.items():
            if spelling.startswith(last):
                return " ".join(rest), level or "default"
    return " ".join(words), None


@lru_cache(maxsize=256)
def _subsequence_matcher(word: str) -> Callable[[str], object]:
    """Returns a matcher for the word's letters in order, beginning at the start of a word (`cs45`, `sonet`)."""
    first, *rest = map(re.escape, word)
    gaps = "".join(f"[^{letter}\n]*+{letter}" for letter in rest)
    return re.compile(f"{first}(?<![a-z].){gaps}").search


@lru_cache(maxsize=256)
def _typo_matcher(word: str) -> Callable[[str], object]:
    """Returns a matcher that allows one letter wrong, added, dropped or swapped. Digits must match: 4.5 is not 4.6."""
    forms: list[str] = []
    for index, letter in enumerate(word):
        if letter.isalpha():
            head, tail = re.escape(word[:index]), word[index + 1 :]
            forms += [f"{head}[a-z]?{re.escape(tail)}", f"{head}[a-z]{re.escape(letter + tail)}"]
            forms.append(head + re.escape(tail[:1] + letter + tail[1:]))
    return re.compile(f"(?<![a-z])(?:{'|'.join(forms) or re.escape(word)})").search


def _search_text(model: Model) -> str:
    leads_to = f"\n {model.real_name} \n {model.sent_id} " if model.real_name else ""
    return f" {model.name} \n {model.id} \n {model.harness} {leads_to}".lower()


class SearchIndex:
    """Models with their search text prepared, so that searching on every keystroke is fast."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.models = models
        self._texts = [_search_text(model) for model in models]
        self._harnesses = {model.harness for model in models}

    def search(self, query: str) -> tuple[list[Model], RequestedEffort]:
        """Returns the matching models, best first, and the level that the query asks for."""
        query = query[:MAX_QUERY].lower().strip()
        words, level = split_level(query)
        if not level:
            return self._rank(words.split()), None
        # A level's word can be part of a name: Mistral Medium, Qwen3 Max, the alias `default`.
        phrase = query.replace("-", " ")
        named = [
            model
            for model, text in zip(self.models, self._texts, strict=True)
            if (f" {phrase}" in text if words else model.id == query)
        ]
        return (named, None) if named else (self._rank(words.split()), level)

    def _rank(self, words: list[str]) -> list[Model]:
        texts = self._texts
        found: Sequence[int] = range(len(texts))
        for word in words:
            found = self._narrow(found, word)
        if not words:
            return list(self.models)
        ranks, naming = [found], [word for word in words if word not in self._harnesses] or words
        # Each tier is a subset of the one before: the start of a word, a whole word, the whole name or id.
        for better in (f" {naming[0]}", f" {naming[0]} "):
            ranks.insert(0, [i for i in ranks[0] if better in texts[i]])
        whole = " ".join(naming)
        names, whole_id = (f" {whole} \n", f" {' '.join(words)} \n"), f"\n {whole} \n"
        exact = [i for i in ranks[0] if texts[i].startswith(names) or whole_id in texts[i] or f"/{whole} " in texts[i]]
        ranks[:0] = [i for i in exact if whole_id in texts[i]], exact
        return [self.models[i] for i in dict.fromkeys(chain(*ranks))]

    def _narrow(self, candidates: Sequence[int], word: str) -> list[int]:
        """Returns the candidates that match the word as a substring, else with one typo, else as a subsequence."""
        texts = self._texts
        if found := [i for i in candidates if word in texts[i]]:
            if word in self._harnesses:  # `pi` does not mean anthropic
                stands_alone = re.compile(f"(?<![a-z]){re.escape(word)}(?![a-z])").search
                return [i for i in found if stands_alone(texts[i])] or found
            return found
        for digit in filter(str.isdigit, dict.fromkeys(word)):  # every match needs it, and most texts lack it
            candidates = [i for i in candidates if digit in texts[i]]
        if 4 <= len(word) <= 24:
            # One typo leaves one half of the word intact, which is quicker to look for.
            head, tail, matches = word[: len(word) // 2], word[len(word) // 2 + 1 :], _typo_matcher(word)
            if found := [i for i in candidates if (head in texts[i] or tail in texts[i]) and matches(texts[i])]:
                return found
        return list(compress(candidates, map(_subsequence_matcher(word), map(texts.__getitem__, candidates))))
