"""How a code's figures follow the rank count."""
