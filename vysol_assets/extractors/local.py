"""The extractor `local`: named entities, linked by the sentences that name them together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

from vysol_assets.extractors.extractor import ENTITY_KINDS, Entity, Extraction, Extractor, Fact, GraphView, Surroundings
from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.prose.recognizer import Mention, load_recognizer
from vysol_assets.models.onnx.embedder import load_embedder
from vysol_assets.records import stable_uuid
from vysol_assets.registry.contents import Content

RELATION = "MENTIONED_WITH"
_MOST_FULLY_LINKED = 5


class LocalExtractor(Extractor):
    name = "local"

    def prepare(self) -> None:
        load_recognizer()
        load_embedder()

    def embedder(self) -> str:
        return load_embedder().name

    def extract(self, store: GraphView, content: Content, surroundings: Surroundings) -> Extraction:
        episode, text = content.episode, content.text
        mentions: dict[str, list[Mention]] = defaultdict(list)
        first_sentence: dict[str, str] = {}
        links: dict[tuple[str, str, str], tuple[int, int]] = {}
        for start, end, found in load_recognizer().read(text):
            named = [stable_uuid("entity", episode.group_id, name_key(mention.name)) for mention in found]
            for uuid, mention in zip(named, found, strict=True):
                mentions[uuid].append(mention)
                first_sentence.setdefault(uuid, text[start:end])
            for source, target in _pairs(list(dict.fromkeys(named))):
                links.setdefault((source, target, text[start:end]), (start, end))

        names = {uuid: _commonest([mention.name for mention in found]) for uuid, found in mentions.items()}
        texts = list(dict.fromkeys([*names.values(), *(sentence for _, _, sentence in links)]))
        vectors = dict(zip(texts, load_embedder().embed(texts).tolist(), strict=True)) if texts else {}
        entities = []
        for uuid, name in names.items():
            kind = _commonest([mention.kind for mention in mentions[uuid]])
            entities.append(
                Entity(uuid, name, vectors[name], first_sentence[uuid], kind if kind in ENTITY_KINDS else None)
            )
        facts = [
            Fact(
                stable_uuid("fact", source, target, sentence),
                source,
                target,
                RELATION,
                sentence,
                vectors[sentence],
                evidence,
                episode.reference_time,
            )
            for (source, target, sentence), evidence in links.items()
        ]
        return Extraction(entities, facts)


def _pairs(named: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Every pair; but in a long list of names only neighbours, or one sentence would outweigh a chapter."""
    return combinations(named, 2) if len(named) <= _MOST_FULLY_LINKED else pairwise(named)


def _commonest(values: Sequence[str]) -> str:
    return Counter(values).most_common(1)[0][0]
