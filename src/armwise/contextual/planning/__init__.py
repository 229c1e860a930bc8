"""What data is worth, how many more people are needed, and with what chance of each arm."""
