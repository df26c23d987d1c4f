from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.storage.project import Project
from ragaudit.views.summary import summary, summary_text

app = new_app()


@app.command()
def status(as_json: JsonFlag = False) -> None:
    """Show the findings so far and the next step."""
    if as_json:
        print_json(summary(Project.find()))
    else:
        print(summary_text(Project.find()))
