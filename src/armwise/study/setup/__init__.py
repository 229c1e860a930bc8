"""Beginning a study: its arms, covariates, model and pool."""
