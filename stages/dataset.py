"""Check the cases, apply the reviews, and split into dev and held-out."""

from ragaudit.config.params import Config, load_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest, file_digest
from ragaudit.core.records import Split
from ragaudit.core.stored import save_lines
from ragaudit.dataset.counts import DatasetChecks
from ragaudit.dataset.reviews import Review
from ragaudit.dataset.split import Sides, store_assignments
from ragaudit.storage.events import Events
from ragaudit.storage.project import CHECKS, CORPUS_TEXT, DEV, HELDOUT, Project


def _needs_cases(config: Config) -> bool:
    """Recorded production traces can be judged with no cases at all."""
    return all(system.kind != "recorded" for system in config.variants.values())


def pin(project: Project, config: Config) -> Json:
    sides = Sides.load(project)
    # The stage's own assignments are not here: they change no side, and would make it run twice.
    return {
        "split": config.dataset.split.model_dump(),
        # Its names decide how a row's dimensions are read.
        "plan": {name: list(shares) for name, shares in config.dataset.targets.items()},
        "needs_cases": _needs_cases(config),
        "reviews": digest(Events(project, Review).ids()),
        "contested": digest(sides.contested),
        "released": digest(sides.released),
    }


def main(project: Project) -> None:
    from ragaudit.corpus.documents import load_corpus
    from ragaudit.dataset.assembly import load_dataset
    from ragaudit.dataset.locating import Locator
    from ragaudit.dataset.summary import summary, why_empty

    config = load_config(project)
    settings = config.dataset
    dataset = load_dataset(project, Locator(load_corpus(project.root / CORPUS_TEXT)), settings)
    if not dataset.counts.dev and _needs_cases(config):
        raise RagauditError(why_empty(dataset))
    store_assignments(project, dataset.assignments, settings.split)
    save_lines(project.root / DEV, dataset.cases("dev"))
    save_lines(project.root / HELDOUT, dataset.cases("heldout"))
    hashes: dict[Split, str] = {
        "dev": file_digest(project.root / DEV),
        "heldout": file_digest(project.root / HELDOUT),
    }
    DatasetChecks(**dict(dataset.counts), sha256=hashes, problems=dataset.problems).save(
        project.root / CHECKS
    )
    print(summary(dataset.counts))
