"""Which code a run was. Only `summary` and `traits` are needed to add a log, and they load no scikit-learn."""
