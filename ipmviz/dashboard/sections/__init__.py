"""The parts of the Inspect page. Each has `layout(run, settings)` and `wire(app, workspace)`."""
