"""How far one mask is from another."""
