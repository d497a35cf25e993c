"""What each rank called, and where its time went."""
