"""Plays each task with and without the four mechanisms. The agent is scripted, unless --provider names a real one."""

import argparse
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import polynb

from .accounting import Prices, read_prices
from .exercises import TASKS, Exercise, read_exercises
from .host import HERE, MAX_WINDOW, open_harness
from .interfaces import Agent, Purpose
from .live import LiveAgent, anthropic_chat, openai_chat
from .paired import WINDOW, accounts, play_pairs, table, verdicts
from .sandbox import NoSandbox, find_sandbox
from .scripted import ScriptedAgent

PROVIDERS = {
    "anthropic": (anthropic_chat, "https://api.anthropic.com"),
    "openai": (openai_chat, "https://api.openai.com/v1"),
}
KEY = "HARNESS_API_KEY"


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m examples.harness", description=__doc__)
    parser.add_argument("--tasks", type=Path, default=TASKS, help="a folder with a .toml file for each task")
    parser.add_argument("--window", type=int, default=WINDOW, help="the context window, in tokens")
    parser.add_argument("--provider", choices=PROVIDERS, help=f"a real provider, whose key is in {KEY}")
    parser.add_argument("--base-url", help="the provider's address, if it is not the maker's")
    parser.add_argument("--prices", type=Path, help="a folder with agent.json and reducer.json, which name the models")
    options = parser.parse_args(arguments)
    if not 1 <= options.window <= MAX_WINDOW:
        parser.error(f"--window is from 1 to {MAX_WINDOW}")
    if options.base_url and not options.provider:
        parser.error("--base-url needs --provider")
    if options.provider and not options.prices:
        parser.error(f"--provider needs --prices: copy {HERE / 'prices'}, and put in your models and their prices")
    if options.provider and not (options.base_url or os.environ.get(KEY)):
        parser.error(f"put the provider's key in {KEY}")
    return options


def agents(options: argparse.Namespace, prices: Mapping[Purpose, Prices]) -> Callable[[Exercise], Agent]:
    if not options.provider:
        print("A scripted run: no model is called, and the tokens and prices are made up.")
        return lambda exercise: ScriptedAgent(exercise.script)
    chat, makers_url = PROVIDERS[options.provider]
    server = {"base_url": options.base_url or makers_url, "api_key": os.environ.get(KEY, "").strip() or "none"}
    agent = LiveAgent(chat(prices["act"].model, **server), chat(prices["reduce"].model, **server))
    print(f"A live run of {prices['act'].model}, with {prices['reduce'].model} as the reducer.")
    return lambda _: agent


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse(arguments)
    folder = options.prices or HERE / "prices"
    try:
        exercises, prices, sandbox = read_exercises(options.tasks), read_prices(folder), find_sandbox()
        agent_for = agents(options, prices)
    except (NoSandbox, OSError, ValueError) as error:
        raise SystemExit(str(error)) from None
    except ModuleNotFoundError as error:
        raise SystemExit(f'{error}. Run `pip install ".[models]"` in the checkout.') from None
    print(f"sandbox: {sandbox.engine}")
    try:
        with open_harness(folder) as harness:
            pairs = play_pairs(harness, sandbox, exercises, agent_for, window=options.window)
            print(f"\n{table(pairs)}\n\n{verdicts(pairs)}\n{accounts(pairs)}\n")
    except polynb.Refusal as refusal:
        raise SystemExit(refusal.message) from None


if __name__ == "__main__":
    main()
