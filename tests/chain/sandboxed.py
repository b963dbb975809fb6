"""Functions for the sandbox's tests to call in it."""

import faulthandler
import time

from gates.errors import PlainError
from gates.sandbox.budget import BudgetSpent, budget


def spin():
    while True:
        pass


def recurse():
    return recurse()


STEPS = {
    "fine": lambda: None,
    "sleep": lambda: time.sleep(0.5),
    "spin": spin,
    "crash": faulthandler._sigsegv,
    "recurse": recurse,
    "grow": lambda: bytearray(8 * 1024**3),
}


def spent_steps(names):
    spent = []
    for name in names:
        try:
            with budget(name, 0.3):
                STEPS[name]()
        except BudgetSpent:
            spent.append(name)
    return spent


def run_step(name):
    STEPS[name]()


def raise_with(value, plain):
    raise PlainError(value) if plain else ValueError(value)
