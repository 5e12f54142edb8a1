"""The default trend of many series with the same times, which share all but a few matrix products.

Under Gaussian noise and an even stiffness, each pair of the prior has an evidence that is a quadratic form in
the block means, and a slope that is a linear one. A series that shows more than that is left to the full fit.
"""
