"""What a vote tells: its sides, its voters' likeness, its agreement with another, and blame."""
