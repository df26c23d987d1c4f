"""Have the named model draft cases that fill the plan's gaps."""

from ragaudit.config.params import Config, load_config
from ragaudit.core.files import Json, digest
from ragaudit.dataset.drafts import DraftReport
from ragaudit.storage.project import CORPUS_TEXT, DRAFT, Project


def pin(project: Project, config: Config) -> Json:
    # A draft is never made again, so the model's live version does not matter, nor need it be running.
    settings = config.dataset.draft
    if not settings.model:
        return {}
    return {"model": settings.shaping(), "count": settings.count, "plan": config.dataset.targets}


def main(project: Project) -> None:
    config = load_config(project)
    if not config.dataset.draft.model:
        DraftReport().save(project.root / DRAFT)
        return

    from ragaudit.corpus.documents import corpus_digest, load_corpus
    from ragaudit.dataset.assembly import load_dataset
    from ragaudit.dataset.drafting import draft
    from ragaudit.dataset.locating import Locator
    from ragaudit.dataset.summary import drafting_summary

    corpus = load_corpus(project.root / CORPUS_TEXT)
    dataset = load_dataset(project, Locator(corpus), config.dataset)
    report = draft(project, config, dataset, order=digest([pin(project, config), corpus_digest(corpus)])[:16])
    report.save(project.root / DRAFT)
    print(drafting_summary(report))
