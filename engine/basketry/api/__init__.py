"""What users call: the functions, `Baskets`, results and jobs."""
