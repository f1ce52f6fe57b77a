"""From named peaks to the area of each gas, by one fit of the whole trace.

`window` has the points, `parts` the peaks and their priors, and `fit` the least squares. `resolve` adds
what `search` finds missing. `measure` reads off the areas. `learning` and `memory` teach the next run.
"""
