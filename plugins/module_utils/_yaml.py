"""Read the YAML of a Kubernetes object, as people and programs write it. Hosts have no library for it.

Every scalar but null is text. Only the first document is read, as the kubelet does.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

_BLANKS = r"(?:\s|#.*)*"
_QUOTED = r'"(?:[^"\\]|\\[\s\S])*"' + r"|'(?:[^']|'')*'"
_WORDS = r"(?:(?![ \t]#).)"
_KEY = rf"""({_QUOTED}|[^\s"'\[{{#&*!|>]{_WORDS}*?)[ \t]*:(?!\S)"""
_ITEM = r"-(?!\S)"
_ANCHOR_OR_TAG = r"&([^\s,\]}]+)|!\S*"
_IN_BRACKETS = r"(?:(?!\s#|:[\s,\]}])[^,\[\]{}])+"
_ESCAPE_OR_FOLD = r"\\(?:\n[ \t]*|x\w{2}|u\w{4}|U\w{8}|.)|[ \t]*\n\s*"
_ESCAPED = dict(zip("0abtnvfreN_LP", "\0\a\b\t\n\v\f\r\x1b\x85\xa0\u2028\u2029"))


def load(text: str) -> Any:
    """Raises ValueError, which names the line."""
    return _Reader(text).document()


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._anchors: dict[str, Any] = {}

    def document(self) -> Any:
        self._take(r"(?:\s|#.*|%.*|---(?!\S))*")
        if end := re.compile(r"(?m)^(?:---|\.\.\.)(?!\S)").search(self._text, self._at):
            self._text = self._text[: end.start()]
        value = self._block(-1)
        if self._column() >= 0:
            raise self._error()
        return value

    def _block(self, outer: int, *, after_key: bool = False) -> Any:
        """What is indented further than `outer`. The list of a key need not be."""
        column, is_list = self._column(), self._sees(_ITEM)
        if column < 0 or column < outer or (column == outer and not (after_key and is_list)):
            return None
        if mark := self._take(_ANCHOR_OR_TAG):
            return self._marked(mark[1], self._block(outer, after_key=after_key))
        if is_list:
            return [self._block(column) for _ in self._each(_ITEM, column)]
        if self._sees(_KEY):
            return _merged({_text(key[1]): self._block(column, after_key=True) for key in self._each(_KEY, column)})
        if self._sees(r"""[\[{"'*]"""):
            return self._flow()
        further = rf"(?:[ \t]*\n)+ {{{outer + 1},}}"
        if lines := self._take(rf"[|>].*((?:{further}.*)*)"):
            return re.sub(r"(?m)^ +", "", lines[1]).strip()
        return _value(self._expect(rf"{_WORDS}+(?:{further}(?!{_KEY})[^\s#]{_WORDS}*)*")[0])

    def _each(self, start: str, column: int) -> Iterator[re.Match[str]]:
        while self._column() == column and (found := self._take(start)):
            yield found

    def _flow(self) -> Any:
        self._take(_BLANKS)
        if mark := self._take(_ANCHOR_OR_TAG):
            return self._marked(mark[1], self._flow())
        if alias := self._take(r"\*([^\s,\]}]+)"):
            if alias[1] not in self._anchors:
                raise self._error()
            return self._anchors[alias[1]]
        if self._take(r"\["):
            return [self._flow() for _ in self._until("]")]
        if self._take("{"):
            return _merged(dict(self._pair() for _ in self._until("}")))
        return _value((self._take(_QUOTED) or self._expect(_IN_BRACKETS))[0])

    def _pair(self) -> tuple[str, Any]:
        key = str(self._flow())
        self._take(_BLANKS)
        self._expect(":")
        return key, self._flow()

    def _until(self, bracket: str) -> Iterator[None]:
        while self._take(_BLANKS) and not self._take(re.escape(bracket)):
            yield
            self._take(_BLANKS)
            self._expect(rf",|(?={re.escape(bracket)})")

    def _marked(self, anchor: str, value: Any) -> Any:
        self._anchors[anchor] = value
        return value

    def _column(self) -> int:
        """Of what comes next, or -1 at the end."""
        self._take(_BLANKS)
        return self._at - self._text.rfind("\n", 0, self._at) - 1 if self._at < len(self._text) else -1

    def _sees(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern).match(self._text, self._at)

    def _take(self, pattern: str) -> re.Match[str] | None:
        found = self._sees(pattern)
        self._at = found.end() if found else self._at
        return found

    def _expect(self, pattern: str) -> re.Match[str]:
        found = self._take(pattern)
        if not found:
            raise self._error()
        return found

    def _error(self) -> ValueError:
        line = self._text.count("\n", 0, self._at) + 1
        return ValueError(f"line {line} is not YAML")


def _merged(entries: dict[str, Any]) -> dict[str, Any]:
    bases = entries.pop("<<", [])
    for base in bases if isinstance(bases, list) else [bases]:
        entries = {**base, **entries}
    return entries


def _value(written: str) -> str | None:
    return None if written.strip() in ("null", "~") else _text(written)


def _text(written: str) -> str:
    if written.startswith('"'):
        return re.sub(_ESCAPE_OR_FOLD, lambda it: _unescaped(it[0]), written[1:-1])
    text = written[1:-1].replace("''", "'") if written.startswith("'") else written.strip()
    return re.sub(r"[ \t]*\n\s*", lambda it: _unescaped(it[0]), text)


def _unescaped(written: str) -> str:
    if not written.startswith("\\"):
        return "\n" * (written.count("\n") - 1) or " "
    if written[1] in "xuU":
        return chr(int(written[2:], 16))
    return "" if written[1] == "\n" else _ESCAPED.get(written[1], written[1])
