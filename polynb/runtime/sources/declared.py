"""The sources that a build declares."""

from polynb.diagnostics import did_you_mean
from polynb.model.declarations import Source
from polynb.model.modules import Model


def sources_of(model: Model) -> dict[str, Source]:
    """By qualified name."""
    return {f"{module.name}.{source.name}": source for module in model.modules for source in module.sources}


def source_named(model: Model, name: object) -> tuple[str, Source]:
    """A bare name will do where only one source has it."""
    sources = sources_of(model)
    matches = [(qualified, each) for qualified, each in sources.items() if name in (qualified, each.name)]
    if len(matches) != 1:
        guess = did_you_mean(name[:100], list(sources)) if isinstance(name, str) and not matches else None
        hint = guess or f"the sources are {', '.join(sources) or 'none'}"
        raise ValueError(f"the build has no one source {name!r:.80}; {hint}")
    return matches[0]
