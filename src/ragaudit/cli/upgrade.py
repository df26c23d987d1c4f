from ragaudit.cli._shared import new_app
from ragaudit.pipeline.scaffold import add_git_rules, define_merge_driver, upgrade_pipeline
from ragaudit.pipeline.workflow import upgrade_workflow
from ragaudit.storage.project import Project

app = new_app()


@app.command()
def upgrade() -> None:
    """Update dvc.yaml, the CI workflow, .gitignore and .gitattributes to this version of ragaudit."""
    project = Project.find()
    define_merge_driver(project)
    if changed := add_git_rules(project.root):
        print(f"Added lines to {' and '.join(changed)}.")
    if workflow := upgrade_workflow(project.root):
        print(workflow.advice or f"{workflow.path} now installs this version of ragaudit.")
    if kept := upgrade_pipeline(project):
        print(f"Rewrote dvc.yaml. If you had added stages of your own, copy them over from {kept.name}.")
    else:
        print("dvc.yaml is up to date.")
