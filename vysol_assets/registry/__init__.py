"""Episodes: how they are planned, filed and found."""
