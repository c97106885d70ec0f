"""`reach tune`."""

from pathlib import Path
from typing import Annotated

import typer

from reach_router.interfaces.cli.options import EncodingOption, JsonOption, ProjectOption, print_json

app = typer.Typer(rich_markup_mode=None)


@app.command()
def tune(
    dataset: Annotated[
        Path | None, typer.Argument(help="Labelled requests to judge by. Default: folds of the examples.")
    ] = None,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
) -> None:
    """Fine-tune the encoder on the tools' examples, and keep it if held-out rows improve."""
    from reach_router.evaluation import tuning
    from reach_router.interfaces.cli.figures import show_tuning

    result = tuning.tune(project, dataset, encoding)
    if as_json:
        print_json(result)
    else:
        show_tuning(result)
