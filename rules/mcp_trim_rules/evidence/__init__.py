"""Shows that a piece of a tool's text says nothing new, by finding a source for each of its words.

`forms` lists the few sentences that can be filler, with slots in them. `name_slots` and `tool_slots` fill
the slots from one parameter and its tool, `roles` says what the tool may fill them with, and `filler`
matches a description against the result. Text that fits no form stays.
"""
