"""Rules on other baskets: recommending, recounting and evaluating."""
