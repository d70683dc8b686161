"""What proposes an answer: segmenters, classical methods, training and inference."""
