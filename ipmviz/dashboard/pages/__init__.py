"""One module a page: ids, layout, wiring, then plain functions."""
