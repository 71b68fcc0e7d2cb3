"""English words, and TextArena's word games without their downloads."""

import builtins
import importlib.util
import shlex
import sys
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any, ClassVar

from npo_arena.core.errors import MissingData
from npo_arena.core.seeds import derive_seed, fingerprint
from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.chance import import_textarena, redirect

_DICTIONARY = "textarena.envs.utils.word_lists"


def _nothing(*_: object, **__: object) -> tuple[()]:
    return ()


_NO_NLTK = SimpleNamespace(download=_nothing, pos_tag=_nothing, words=SimpleNamespace(words=_nothing))
_STAND_INS = {
    "nltk": _NO_NLTK,
    "nltk.corpus": _NO_NLTK,
    _DICTIONARY: SimpleNamespace(EnglishDictionary=_nothing),
    "textarena.envs.Hangman.renderer": SimpleNamespace(create_board_str=_nothing),  # Compiling it prints warnings.
}


@cache
def _fingerprint_words() -> str:
    return fingerprint(words(False), words(True))[:16]


class WordGame(TextArenaGame):
    """A game in which one player seeks a secret word from NLTK's lists."""

    players = 1
    information = "hidden"
    score_range = (0.0, 1.0)
    free_text = True
    # A stored run records it, so that it cannot be continued on other words.
    source: ClassVar[Any] = property(lambda _: _fingerprint_words())

    hardcore: bool = False

    def secrets(self) -> tuple[str, ...]:
        return words(self.hardcore)

    def load_engine(self) -> Any:
        return _load_private_engine(self.engine)

    def begin(self, env: Env, seed: int) -> None:
        env.word_list = self.secrets()
        super().begin(env, derive_seed("secret", seed))
        del env.word_list  # Clones would copy it.


@cache
def words(hardcore: bool) -> tuple[str, ...]:
    """NLTK's full list or its Basic English, sorted, without names, single letters and all that is not a-z."""
    import_textarena()
    corpus = importlib.import_module("nltk.corpus").words
    try:
        listed = corpus.words("en" if hardcore else "en-basic")
    except (LookupError, OSError):
        command = f"{shlex.quote(sys.executable)} -m nltk.downloader words"
        raise MissingData(f"Word games need NLTK's word lists. Install them with: {command}") from None
    return tuple(sorted({w for w in listed if len(w) > 1 and w.isascii() and w.isalpha() and w.islower()}))


def is_word(word: str) -> bool:
    return word in _load_listed_words() or word in _load_dictionary_words()


@cache
def _load_listed_words() -> frozenset[str]:
    return frozenset(words(False) + words(True))


@cache
def _load_dictionary_words() -> frozenset[str]:
    """TextArena's British and American dictionaries, which add inflected forms."""
    module = _import_without_nltk(_DICTIONARY)
    parse = module._parse_condition

    @cache
    def endings(condition: str | None) -> Any:
        """Parse a suffix rule. TextArena takes "[sxzh]" for a literal ending, and so lacks words such as "boxes"."""
        if condition and condition.startswith("[") and not condition.startswith("[^"):
            choices, _, rest = condition[1:].partition("]")
            return None, tuple(letter + rest for letter in choices)
        return parse(condition)

    vars(module)["_parse_condition"] = endings
    return frozenset(module.EnglishDictionary(include_nltk=False).get_all_words())


@cache
def _load_private_engine(engine: str) -> Any:
    folder, name = engine.split(":")
    found = getattr(_import_without_nltk(f"textarena.envs.{folder}.env"), name)
    found.__reduce__ = lambda env: (_make_blank_env, (engine,), vars(env))  # Pickle would find TextArena's own class.
    return found


def _make_blank_env(engine: str) -> Env:
    return object.__new__(_load_private_engine(engine))


@cache
def _import_without_nltk(name: str) -> ModuleType:
    """A private copy of a module of TextArena, whose imports of NLTK do nothing. Other callers keep the real ones."""

    def importing(imported: str, *rest: Any) -> Any:
        return _STAND_INS.get(imported) or builtins.__import__(imported, *rest)

    import_textarena()
    spec = importlib.util.find_spec(name)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(name)
    module = importlib.util.module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": importing}
    spec.loader.exec_module(module)
    redirect(module)
    return module
