"""The palette."""

ACCENT = "#1f5fbf"
INK = "#1c2430"
MUTED = "#5b6675"
LINE = "#c9d0da"
UNKNOWN = "#d5d9e0"

# White is kept for no communication, so no scale comes near it.
SCALES = {
    "paper": ["#1b2f8a", "#2a78d0", "#3fbfc4", "#e8cf3a", "#ee8428", "#c41e1e"],
    "colour-blind": ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#ecd81c"],
}
DIVERGING = ["#1f5fbf", "#8fb4e3", "#e4e1dc", "#eda47e", "#c2401c"]
ONLY_FIRST, ONLY_SECOND = "#0b7d62", "#7b2d9e"
SEQUENTIAL = ["#dbe7f8", "#6f9fdf", "#1f5fbf", "#102f63"]
CATEGORIES = [
    "#1f5fbf",
    "#e08214",
    "#1a9c77",
    "#c2401c",
    "#8558c0",
    "#4fb3d9",
    "#8c6d31",
    "#d45fa0",
    "#6b7685",
    "#9aa81f",
]
SYMBOLS = ["circle", "square", "diamond", "triangle-up", "x", "cross", "star"]
