"""Many runs, and changes to them."""
