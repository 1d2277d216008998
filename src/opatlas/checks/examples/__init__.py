"""What a user's example is meant as, and other examples of its kind. Two checks try them."""
