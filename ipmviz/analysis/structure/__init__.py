"""What a program does, as its messages and collectives show it."""
