"""The Bayesian network: a latent tree of hidden nodes, concepts and their SVMs' observations."""
