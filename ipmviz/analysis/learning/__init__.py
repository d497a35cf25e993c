"""What the papers' methods learn from: entries, maps and motifs."""
