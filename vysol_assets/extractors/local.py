"""The extractor `local`: a model finds the names in each episode, and rules do the rest."""

from vysol_assets.extractors.document import Name
from vysol_assets.extractors.extractor import EXTRACTOR_VERSIONS, Extractor
from vysol_assets.extractors.prose.recognizer import REPOSITORY, load_recognizer
from vysol_assets.models.llm.embedder import Embedder
from vysol_assets.models.onnx.embedder import load_embedder
from vysol_assets.settings.world import GraphChoice


class LocalExtractor(Extractor):
    name = "local"

    def __init__(self, choice: GraphChoice) -> None:
        self._choice = choice
        self.reader = f"{EXTRACTOR_VERSIONS[self.name]} {choice.ner_model or REPOSITORY}"

    def prepare(self) -> None:
        load_recognizer()
        self.embedder()

    def embedder(self) -> Embedder:
        return load_embedder()

    def names(self, text: str) -> list[Name]:
        return load_recognizer().names(text)
