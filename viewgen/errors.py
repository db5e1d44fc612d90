"""The error that a user can put right."""

from collections.abc import Sequence


class ViewgenError(ValueError):
    """One or more mistakes in a user's files or settings, each a sentence with its cause and remedy.

    The command line prints these without a traceback.
    """

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n  ".join([f"{len(self.problems)} problems:", *self.problems])


def raise_problems(problems: Sequence[str]) -> None:
    """Report all problems at once, if there are any, so that one round of fixes is enough."""
    if problems:
        raise ViewgenError(*dict.fromkeys(problems))


def missing_extra(task: str, extra: str) -> ViewgenError:
    return ViewgenError(f'{task} needs the {extra} extra; run pip install ".[{extra}]" in viewgen\'s checkout.')
