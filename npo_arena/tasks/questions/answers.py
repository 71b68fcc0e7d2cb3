"""HotpotQA's exact match and F1."""

import re
import string
from collections import Counter

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_ALL_OR_NOTHING = {"yes", "no", "noanswer"}


def normalised(text: str) -> str:
    return " ".join(_ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split())


def exact_match(reply: str, answer: str) -> float:
    return float(normalised(reply) == normalised(answer))


def f1(reply: str, answer: str) -> float:
    reply, answer = normalised(reply), normalised(answer)
    if reply != answer and _ALL_OR_NOTHING & {reply, answer}:
        return 0.0
    given, wanted = Counter(reply.split()), Counter(answer.split())
    return 2 * (given & wanted).total() / (given.total() + wanted.total() or 1)
