"""What is known of a world, and how far a reader has come."""
