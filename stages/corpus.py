"""Extract the text of every document in corpus/."""

from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.corpus.documents import save_corpus
from ragaudit.corpus.extract import extractor_version, read_corpus
from ragaudit.pipeline.inputs import fingerprints
from ragaudit.pipeline.pins import CorpusPin
from ragaudit.storage.project import CORPUS_TEXT, Project, pin_file


def pin(project: Project, config: Config) -> Json:
    needed = any(system.searches_our_corpus for system in config.variants.values())
    documents = fingerprints(project, ["corpus"])["corpus"]
    return CorpusPin(extractor=extractor_version(), needs_documents=needed, documents=documents).to_json()


def main(project: Project) -> None:
    corpus = read_corpus(project.corpus, project.local)
    if not corpus and CorpusPin.load(project.root / pin_file("corpus")).needs_documents:
        raise RagauditError(
            "corpus/ has no documents, and the system in params.yaml searches them. Put your documents "
            "(PDF, Office, HTML, Markdown or text) in corpus/ and run `dvc repro` again."
        )
    save_corpus(project.root / CORPUS_TEXT, corpus)
    print(f"Documents: {len(corpus):,}.")
