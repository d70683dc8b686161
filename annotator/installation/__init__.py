"""What the machines of one installation must share."""
