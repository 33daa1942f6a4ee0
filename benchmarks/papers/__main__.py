"""The command `python -m benchmarks.papers --data DIR`."""

import json
from functools import partial
from pathlib import Path

import click
from joblib import Memory
from threadpoolctl import threadpool_limits

from benchmarks.papers import deep, tables, tasks
from edgeres import EdgeresError

_TASKS = (*tasks.SERIES, *tasks.SETS, *tasks.NOISY)
_count = partial(click.option, type=click.IntRange(min=1))


@click.command(context_settings={"show_default": True})
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with series/NAME.csv and sequences/NAME/NAME_{TRAIN,TEST}.ts.",
)
@click.option("--only", multiple=True, type=click.Choice(_TASKS), help="A task; may be repeated.")
@_count("--configurations", default=30, help="First paper: the size of the random search.")
@_count("--deep-seeds", default=10, help="First paper: networks for each configuration.")
@_count("--trials", default=300, help="Second paper: the size of the Bayesian search.")
@_count("--routed-seeds", default=5, help="Second paper: networks tested.")
@click.option("--seed", default=0, type=click.IntRange(0, 2**32 - 1), help="Seeds the searches.")
@click.option(
    "--cache",
    type=click.Path(file_okay=False),
    help="Keep finished searches here, to resume from. Empty it when the code changes.",
)
@click.option("--json", "as_json", is_flag=True, help="Print each score and chosen reservoir.")
def main(
    data: Path,
    only: tuple[str, ...],
    configurations: int,
    deep_seeds: int,
    trials: int,
    routed_seeds: int,
    seed: int,
    cache: str | None,
    as_json: bool,
) -> None:
    """Rerun Table 1 of "Simplifying Deep Reservoir Architectures" and Table 2 and Figure 2 of
    "Input Routed Echo State Networks". The default counts are the papers'.
    """
    try:
        loaded = {name: tasks.load(data, name) for name in only or _TASKS}
    except EdgeresError as error:
        raise click.ClickException(str(error)) from None
    memory, results = Memory(cache, verbose=0), {}
    for name, (task, source) in loaded.items():
        outcomes = {}
        if task is not None:
            protocol, counts = deep, (configurations, deep_seeds)
            if isinstance(task, tasks.Split):
                from benchmarks.papers import routed  # only this paper needs JAX and Optuna

                protocol, counts = routed, (trials, routed_seeds)
            for model in protocol.MODELS:
                click.echo(f"{name}: {model}", err=True)
                with threadpool_limits(1):  # the matrices are too small to gain from threads
                    outcomes[model] = memory.cache(protocol.reproduce)(task, model, *counts, seed)
        results[name] = tables.Result(source, outcomes)
    click.echo(
        json.dumps(tables.plain(results)) if as_json else "\n".join(tables.markdown(results))
    )


if __name__ == "__main__":
    main()
