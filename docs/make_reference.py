"""Prints reference.md, from the definitions of the functions, commands and options.

uv run docs/make_reference.py > docs/reference.md
"""

import dataclasses
import inspect

import click

import basketry
from basketry.api.catalogue import CATALOGUE
from basketry.cli.flags import Flag
from basketry.cli.main import basketry as program
from basketry.common import options
from basketry.common.wording import flag
from basketry.output.result import Result

OWN_OPTIONS = {name: entry.options for name, entry in CATALOGUE.items()} | {
    "holding": options.Holding
}
GROUPS = [*OWN_OPTIONS.values(), options.Reading, options.Running]
FIELDS = {field.name for group in GROUPS for field in dataclasses.fields(group)}
INTERNAL = {"dataset", "refuse_overwriting"}
STATS = {
    "algorithm": "The miner.",
    "seconds": "The time of each phase, such as `read` and `search`, and the `total`.",
    "passes": "How often the source was read.",
    "bytes_read": "From the source.",
    "bytes_spilled": "Written to temporary files, to keep `memory`.",
    "bytes_shuffled": "Of baskets that were copied to the groups that search them.",
    "peak_memory": "Of the whole process, in bytes.",
    "workers": "The cores that the run could use.",
    "processes": "The processes that ran tasks.",
    "tasks": "How many there were.",
    "retried_tasks": "Those that ran again, as after a lost node.",
    "objects": "What a cluster had to keep track of.",
    "nodes": "The itemsets that the search visited.",
    "parts_merged": "The parts that were mined alone, if their counts were merged.",
    "sets_recounted": "Of the merged itemsets, those that had to be counted again.",
    "candidates": "Apriori: the candidates of each length.",
    "database_bytes": "Apriori: the size of the baskets as it keeps them.",
    "seconds_rereading": "Apriori: the time spent fetching them again.",
    "tree_nodes": "Seq: the nodes of the first step's trees.",
    "tree_bytes": "Seq: their size.",
    "itemset_nodes": "Seq: the itemsets that the second step counted.",
    "pruned_nodes": "Seq: those of them that were too rare.",
}


def table(names, rows):
    lines = [names, ["---"] * len(names), *rows]
    return "\n".join(
        f"| {' | '.join(c.replace('|', chr(92) + '|') for c in own)} |" for own in lines
    )


def about(documented):
    return " ".join((inspect.getdoc(documented) or "").partition("\n\n")[0].split())


def call(name, function):
    parameters = inspect.signature(function).parameters.values()
    is_shared = [p.name in FIELDS and p.kind == p.KEYWORD_ONLY for p in parameters]
    own = [
        p.replace(annotation=p.empty)
        for p, shared in zip(parameters, is_shared, strict=True)
        if p.name != "self" and (not shared or sum(is_shared) < 3)
    ]
    return f"`{name}({', '.join([*map(str, own), *['**options'] * (sum(is_shared) >= 3)])})`"


def members(kind, inherited=None):
    for name, own in inspect.getmembers(kind):
        if name.startswith("_") or hasattr(inherited, name) or name in INTERNAL:
            continue
        if isinstance(own, property):
            yield [f"`{name}`", about(own)]
        elif inspect.isroutine(own):
            yield [call(name, own), about(own)]


def commands(group, path=""):
    for name, command in group.commands.items():
        if isinstance(command, click.Group) and name != "submit":
            yield from commands(command, f"{name} ")
            continue
        shown = next(iter(getattr(command, "commands", {}).values()), command)
        usage = ["QUESTION"] * (shown is not command)
        for own in shown.params:
            if isinstance(own, click.Argument):
                usage += own.get_usage_pieces(click.Context(shown))
            elif not isinstance(own, Flag):
                usage.append(own.opts[-1] if own.required else f"[{own.opts[-1]}]")
        yield [
            f"`{' '.join([path + name, *usage])}`",
            " ".join(command.help.split("\n\n")[0].split()),
        ]


def own_flags(group):
    for command in group.commands.values():
        yield from own_flags(command) if isinstance(command, click.Group) else ()
        for own in command.params:
            if isinstance(own, click.Option) and not isinstance(own, Flag) and own.help:
                yield f"`{', '.join(own.opts)}`", own.help


def option_rows(fields):
    for field in fields:
        typed = f"`{flag(field.name)} {field.metadata['shown_as']}`".replace(" `", "`")
        default = f"`{field.default}`" if field.default else "several" * (field.default == ())
        yield [f"`{field.name}`", typed, default, options.described(field)]


def option_table(fields):
    return table(["Python", "Command", "Default", "Meaning"], option_rows(fields))


def sections():
    yield "# Reference"
    yield "`docs/make_reference.py` writes this page from the code."
    yield "## Commands"
    yield "Each also takes the [options](#options) that apply to it; `--help` lists them."
    yield table(["`basketry`", "What it does"], commands(program))
    yield table(["Flag", "Meaning"], dict.fromkeys(own_flags(program)))
    yield "## Functions"
    public = {name: getattr(basketry, name) for name in basketry.__all__}
    functions = [[call(n, f), about(f)] for n, f in public.items() if inspect.isfunction(f)]
    yield table(["`basketry.`", "What it gives"], functions)
    yield "## Classes"
    yield "### Every result"
    yield table(["Member", "Meaning"], members(Result))
    for name, kind in public.items():
        if inspect.isclass(kind):
            yield f"### {name}"
            yield about(kind)
            base = next((own for own in (Result, Exception) if issubclass(kind, own)), None)
            if rows := list(members(kind, base)):
                yield table(["Member", "Meaning"], rows)
    yield "## Options"
    yield 'For "several", Python takes one value or a list, and the flag may be repeated.'
    common = dataclasses.fields(options.Asking)
    yield "### Of every question"
    yield option_table(common)
    for name, group in OWN_OPTIONS.items():
        yield f"### Of `{name}`"
        known = dataclasses.fields(options.RuleOptions) if name == "next" else common
        if name == "next":
            yield "Those of `rules`, and:"
        yield option_table(field for field in dataclasses.fields(group) if field not in known)
    for group in (options.Reading, options.Running):
        yield f"### {group.__doc__}"
        yield option_table(dataclasses.fields(group))
    yield "## Statistics"
    yield "`result.stats` and `--stats` have those of these keys that apply to the run."
    yield table(["Key", "Meaning"], ([f"`{key}`", meaning] for key, meaning in STATS.items()))


if __name__ == "__main__":
    print("\n\n".join(sections()))
