"""The fault campaign. `run` makes a `record` of what happened, and `checker` judges it."""
