"""Tables and matrices, as CSV and Matrix Market."""
