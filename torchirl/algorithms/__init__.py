"""Trainers: `tabular` plans in a model, `deep` trains networks, and `base` is what they share."""
