"""The classifiers, and the parts that they share."""
