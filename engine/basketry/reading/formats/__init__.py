"""One module for each format. None guesses: `detect` tells each how to read."""
