"""The steps that bring a store from format 2 to format 3.

They run in the order of their file names, inside the upgrade's one transaction, and on every new store too. A step is
`NN_name.sql`, or `NN_name.py` with `def apply(connection: sqlite3.Connection) -> None` where SQL would be obscure.

A Python step imports nothing of openclaw, whose types will change after the step is released. Every step leaves a
damaged row as it is: one such row must not keep the whole store from opening.
"""
