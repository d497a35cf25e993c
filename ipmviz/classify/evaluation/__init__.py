"""How well a method does on runs that it has not seen."""
