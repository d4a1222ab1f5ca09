from vysol_assets.models.llm.budget import Request
from vysol_assets.models.llm.cache import Asker
from vysol_assets.summaries.writer import Summary

ASKER = Asker("w", "source", "owner")


def ask(llm, text="some text"):
    return llm.ask(Request("system", f"<TEXT>\n{text}\n</TEXT>", Summary), ASKER)["summary"]
