"""Values with a fixed meaning in a run's tables. They are apart from `run`, so that a worker need not import pandas."""

NO_PEER = -1
NO_REGION = "ipm_noregion"
# A region is known by its path of labels, because one label can occur inside two regions.
PATH_SEPARATOR = "/"
NO_SITE = -1
