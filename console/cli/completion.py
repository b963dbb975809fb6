"""`rl completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ShellComplete, ZshComplete

from console.cli.output import output_option, print_json

_SHELLS: dict[str, type[ShellComplete]] = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@output_option()
@click.pass_context
def completion(context: click.Context, shell: str, output: str) -> None:
    """Print shell completion. For bash, add this to ~/.bashrc: eval "$(rl completion bash)"."""
    script = _SHELLS[shell](context.find_root().command, {}, "rl", "_RL_COMPLETE").source()
    if output == "json":
        print_json({"shell": shell, "script": script})
    else:
        click.echo(script)
