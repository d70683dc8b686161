"""The concepts of the lexicon, and the SVMs that observe them."""
