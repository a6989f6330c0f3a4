"""The same sentence or paragraph in the descriptions of several tools."""

from ..draft import Draft, Rule


def _edit(drafts: list[Draft]) -> None:
    pass


RULE = Rule("repeated-passages", "compact", "Says once a passage that several tools share.", edit_list=_edit)
