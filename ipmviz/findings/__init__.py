"""What is wrong with a run. `diagnosis.py` has the table of kinds, and docs/findings.md explains each threshold."""
