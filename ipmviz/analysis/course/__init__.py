"""The course of a run, from the tables of `model/evidence.py`: where its time went, when, and why ranks waited."""
