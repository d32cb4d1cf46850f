import click
@click.command()
def submit(): pass
@click.group()
def job(): pass
