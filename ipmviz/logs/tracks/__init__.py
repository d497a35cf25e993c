"""What the readers of traces share: the tables of `model/evidence.py` from a stream of calls, in bounded memory."""
