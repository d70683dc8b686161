"""Training several models of the zoo under one budget, and scoring them at seen and unseen sites."""
