"""A project's members, and the invitations that bring them."""
