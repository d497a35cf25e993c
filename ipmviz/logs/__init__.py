"""Bytes in, `Run` out."""
