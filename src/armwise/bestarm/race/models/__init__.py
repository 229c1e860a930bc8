"""How items relate: plain arms or a linear model, their fits, and the terms that a model may lack."""
