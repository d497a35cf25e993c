"""What is shown of a result, as panels that the dashboard, the report and the Python API all present."""
