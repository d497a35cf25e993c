"""What lies between the network and Dash."""
