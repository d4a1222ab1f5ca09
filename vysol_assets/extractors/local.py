"""The extractor `local`: a model finds the names in each episode, and rules do the rest."""

from vysol_assets.extractors.document import Name
from vysol_assets.extractors.extractor import Extractor
from vysol_assets.extractors.prose.recognizer import REPOSITORY, Recognizer, load_fast_recognizer, load_recognizer
from vysol_assets.extractors.prose.tagger import Tagger, load_tagger
from vysol_assets.extractors.specs.genre import is_technical
from vysol_assets.extractors.versions import EXTRACTOR_VERSIONS
from vysol_assets.models.llm.embedder import Embedder, local_embedder
from vysol_assets.settings.world import GraphChoice


class LocalExtractor(Extractor):
    name = "local"

    def __init__(self, choice: GraphChoice) -> None:
        self._choice = choice
        self._own_model = None if choice.ner_model == REPOSITORY else choice.ner_model

    def reader(self) -> str:
        return f"{EXTRACTOR_VERSIONS[self.name]} {self._finder().name}"

    def prepare(self) -> None:
        self._finder()
        self.embedder()

    def embedder(self) -> Embedder:
        return local_embedder(self._choice)

    def names(self, text: str) -> list[Name]:
        """The default model learned from news. In a specification it is slow, and finds little that rules do not."""
        return [] if not self._own_model and is_technical(text) else self._finder().names(text)

    def _finder(self) -> Recognizer | Tagger:
        if self._own_model:
            return load_tagger(self._own_model)
        return load_fast_recognizer() if self._choice.fast else load_recognizer()
