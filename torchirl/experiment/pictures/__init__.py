"""The picture of a run: one sheet, with the panels that suit its task."""
