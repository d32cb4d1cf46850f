"""One module for each format. `detect` tells them apart, and finds separators and headers."""
