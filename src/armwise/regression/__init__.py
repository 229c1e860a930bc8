"""The statistics of a run sheet, on arrays: a linear model's terms, their power, and the fit."""
