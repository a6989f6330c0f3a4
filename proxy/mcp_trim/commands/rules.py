import click

from mcp_trim_rules import RULES


@click.command()
def rules() -> None:
    """List the rules, in the order in which they run."""
    width = max(len(rule.name) for rule in RULES)
    for rule in RULES:
        click.echo(f"{rule.name:{width}}  {rule.level:7}  {rule.summary}")
