"""`kbdsl lsp`."""

import click


@click.command("lsp")
@click.option("--stdio", is_flag=True, expose_value=False, hidden=True)  # some editors pass it
def command() -> None:
    """Serve an editor over the Language Server Protocol, on standard input and output."""
    from kbdsl.tools.lsp.features import server

    server.start_io()
