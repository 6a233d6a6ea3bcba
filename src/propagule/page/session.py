"""A sitting at the page: the answers so far, what can be done to them, and which item comes next."""

import unicodedata
from collections.abc import Mapping

import numpy as np

from propagule.errors import InputError
from propagule.page.answers import AnswerFile
from propagule.page.items import Items
from propagule.page.learner import Learner
from propagule.page.tasks import Task

LABEL_LENGTH = 200


class Session:
    """Every change is saved before it takes effect here. All tabs share one session, and call it from one thread."""

    def __init__(self, task: Task, items: Items, file: AnswerFile) -> None:
        self.task, self.items, self.file = task, items, file
        self.checked: set[int] = set()  # Rows answered in this sitting although they had that label.
        self.undoable: list[dict[int, str | None]] = []  # For each change, what the file said before.
        self.notice = ""
        self.labels: dict[int, str] = {}  # The given ones, and the answers over them.
        self.skipped: set[int] = set()
        self._given = dict(task.given)
        self._take_in_file()
        self.learner = Learner(task, self.labels, self.skipped)

    def refresh(self) -> None:
        """Follow edits that were made to the file by hand.

        An editor that was left open saves an old copy, so the answers that an edit drops can be had back by `undo`.
        """
        before = self.file.answers
        if self.file.refresh():
            lost = {row: label for row, label in before.items() if label and self.file.answers.get(row) != label}
            self.undoable = [dict(lost)] if lost else []
            notice = f"An edit of the file changed or removed answers: {len(lost):,}. Undo restores them."
            self.notice = notice if lost else ""
            self._take_in_file()
            self.learner.learn(self.labels, self.skipped)

    def next_row(self) -> int | None:
        """The first row in the queue that is neither labelled nor skipped."""
        queue, done = self.learner.advice.queue, np.zeros(len(self.items.graph), bool)
        done[[*self.labels, *self.skipped]] = True
        waiting = queue[~done[queue]]
        return int(waiting[0]) if len(waiting) else None

    def answer(self, row: int, label: str, seen: str | None) -> None:
        """Give a row a label. `seen` is the one that the tab showed, so that no answer is replaced unseen."""
        label, had = self._class(label), self.labels.get(row)
        if had not in (None, seen, label):
            raise InputError(f"This item was labelled “{had}” elsewhere. Answer again to change that.")
        self._change({row: label})
        if had == label:
            self.checked.add(row)

    def skip(self, row: int) -> None:
        """Pass over a row. One that has a label keeps it."""
        if row not in self.labels:
            self._change({row: ""})

    def rename(self, old: str, new: str) -> None:
        """Rename a class. If `new` is another class already, the two merge."""
        if self.task.verdicts:
            raise InputError("Verdicts cannot be renamed.")
        name = _tidy(new) if _key(new) == _key(old) else self._class(new)
        if not (rows := [row for row, label in self.labels.items() if label == old]):
            raise InputError(f"There is no class “{old}” any more.")
        self._change(dict.fromkeys(rows, name))

    def undo(self) -> int | None:
        """Take back the last change. Returns its row if it was about one."""
        if not self.undoable:
            raise InputError("There is nothing to undo.")
        before = self.undoable[-1]
        self._save(before)
        self.undoable.pop()
        self.checked -= set(before)
        return next(iter(before)) if len(before) == 1 else None

    def _change(self, changes: Mapping[int, str]) -> None:
        before = {row: self.file.answers.get(row) for row in changes}
        self._save(changes)
        self.undoable.append(before)

    def _save(self, changes: Mapping[int, str | None]) -> None:
        self.file.save(changes)
        self.notice = ""
        self._merge_labels()
        self.skipped = (self.skipped - set(changes)) | {row for row in changes if changes[row] == ""}
        self.learner.learn(self.labels, self.skipped)

    def _take_in_file(self) -> None:
        answers = self.file.answers
        self._merge_labels()
        # Once the file lists every node, its blanks are all that is left to ask about.
        self.skipped = {row for row in answers if not answers[row]} if len(answers) < len(self.items.graph) else set()

    def _merge_labels(self) -> None:
        """The given labels and then the file's, with each class spelt one way."""
        labels = self._given | {row: label for row, label in self.file.answers.items() if label}
        self._spellings = {verdict: verdict for verdict in self.task.verdicts}
        spelt = {name: self._spellings.setdefault(_key(name), name) for name in dict.fromkeys(labels.values())}
        self.labels = {row: spelt[label] for row, label in labels.items()}

    def _class(self, typed: str) -> str:
        """The class that the user means, which may be new."""
        name = self._spellings.get(_key(typed)) or _tidy(typed)
        if self.task.verdicts and name not in self.task.verdicts:
            raise InputError(f"A lead is {' or '.join(self.task.verdicts)}.")
        return name


def _tidy(typed: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(typed.split()))
    if not 0 < len(name) <= LABEL_LENGTH or any(unicodedata.category(sign) in ("Cc", "Cs") for sign in name):
        raise InputError(f"A class's name is 1 to {LABEL_LENGTH} printable characters.")
    if ";" in name:
        raise InputError("A semicolon would make this a list of several labels. Leave it out.")
    return name


def _key(name: str) -> str:
    """What is left of a name without the differences that `classify` overlooks."""
    key = unicodedata.normalize("NFKC", " ".join(name.split())).lower()
    return key[:-1] if key[-2:-1].isalpha() and key.endswith(".") else key
