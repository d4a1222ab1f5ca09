"""How far a piece may reach from its start, and the pass that cuts a text window by window."""

from collections.abc import Callable

from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError

type Chooser = Callable[[str, int, int, int], int]
"""Takes the text, a piece's start, and the low end and limit of its lookback. Gives a cut after the start."""

NOTHING_FITS = Problem(
    "nothing_fits", "The token limit is too small for a single character of the text.", "Raise the limit.", Kind.INPUT
)
_CHARACTERS_PER_TOKEN = 4
_RETRIES = 8


def require_size(size: int) -> None:
    if type(size) is not int or size < 1:
        raise VysolError(BAD_SETTING, f"the size ({size}) must be a whole number of at least 1")


class Window:
    """A limit in characters."""

    def __init__(self, text: str, size: int, lookback: int) -> None:
        self.text = text
        self.size = size
        self.lookback = lookback

    def fits(self, start: int, end: int) -> bool:
        return end - start <= self.size

    def walk(self, choose: Chooser) -> list[int]:
        """The end of every piece."""
        text, size, lookback = self.text, self.size, self.lookback
        ends = []
        start, last = 0, len(text) - size
        while start < last:
            limit = start + size
            start = choose(text, start, limit - lookback, limit)
            ends.append(start)
        return [*ends, len(text)] if text else []


class MeasuredWindow(Window):
    """A limit in characters, and a second one that is costly to measure. The lookback shrinks with the window."""

    def reach(self, start: int, most: int) -> int:
        """An end that was measured to fit, at or close to the furthest up to `most`; `start` if there is none."""
        raise NotImplementedError

    def walk(self, choose: Chooser) -> list[int]:
        ends = []
        start, length = 0, len(self.text)
        while start < length:
            limit = self.reach(start, min(length, start + self.size))
            if limit == start:
                raise VysolError(NOTHING_FITS, offset=start)
            start = limit if limit == length else self._fitting_cut(choose, start, limit)
            ends.append(start)
        return ends

    def _fitting_cut(self, choose: Chooser, start: int, limit: int) -> int:
        # A shorter text can have more tokens than a longer one, so the chosen piece is measured too.
        top = limit
        for _ in range(_RETRIES):
            cut = choose(self.text, start, top - self.lookback * (top - start) // self.size, top)
            if cut == limit or self.fits(start, cut):
                return cut
            top = cut - 1
            if top == start:
                break
        return limit


class TokenWindow(MeasuredWindow):
    """Limits in characters and in tokens."""

    def __init__(self, text: str, size: int, lookback: int, max_tokens: int, count: Callable[[str], int]) -> None:
        super().__init__(text, size, lookback)
        self.max_tokens = max_tokens
        self.count = count

    def fits(self, start: int, end: int) -> bool:
        return end - start <= self.size and self.count(self.text[start:end]) <= self.max_tokens

    def reach(self, start: int, most: int) -> int:
        # Interpolation finds the limit in two or three counts. It starts afresh in each window: an estimate carried
        # over from the last one would let an edit move cuts far away.
        slack = self.max_tokens // 25
        aim = self.max_tokens + 0.5 - slack / 2
        good, good_tokens, bad, bad_tokens = start, 0, most + 1, 0
        probe = min(most, start + self.max_tokens * _CHARACTERS_PER_TOKEN)
        probes = 0
        while True:
            tokens = self.count(self.text[start:probe])
            if tokens > self.max_tokens:
                bad, bad_tokens = probe, tokens
            else:
                good, good_tokens = probe, tokens
            rest_may_fit = not bad_tokens and len(self.text) - good <= good - start
            if bad - good == 1 or (slack and good_tokens >= self.max_tokens - slack and not rest_may_fit):
                return good
            probes += 1
            if probes > 3:  # the density is uneven, and interpolation could crawl
                probe = (good + bad) // 2 if bad_tokens else good + (good - start)
            elif bad_tokens:
                probe = good + int((bad - good) * (aim - good_tokens) / (bad_tokens - good_tokens))
            else:
                probe = start + int((good - start) * aim / max(1, good_tokens))
            probe = min(max(probe, good + 1), bad - 1)


class PredicateWindow(MeasuredWindow):
    """A limit in characters, and a test that says only yes or no."""

    def __init__(self, text: str, size: int, lookback: int, accepts: Callable[[str], bool]) -> None:
        super().__init__(text, size, lookback)
        self.accepts = accepts

    def fits(self, start: int, end: int) -> bool:
        return end - start <= self.size and self.accepts(self.text[start:end])

    def reach(self, start: int, most: int) -> int:
        if self.fits(start, most):
            return most
        good, bad = start, start + self.size  # not `most`: the same places are tried when the text has grown
        while bad - good > max(1, (good - start) // 8):  # the last eighth is not worth more calls
            middle = (good + bad) // 2
            good, bad = (middle, bad) if middle < most and self.fits(start, middle) else (good, middle)
        return good
