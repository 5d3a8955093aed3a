"""The table of tasks. Their modules are imported on first use, which keeps start-up short."""

from typing import NamedTuple


class Task(NamedTuple):
    model: str
    """The model class, as `pymagic` exports it."""
    summary: str


# The key is the task's command, the `task` of its model class, and its module in `pymagic.cli`.
TASKS = {
    "align": Task("Aligner", "Align pairs of sequences."),
    "fold": Task("Folder", "Predict the secondary structure of RNA."),
    "label": Task("Labeler", "Label each position of sequences or sentences."),
}
