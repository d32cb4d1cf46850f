"""From the columns of a table to baskets, in each layout."""
