"""Draw the README's picture: python docs/figures/overview.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import groundswell as gs

here = Path(__file__).parent
examples = here.parents[1] / "examples"
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.2), layout="constrained")
gs.trend(gs.read_series(examples / "nile.csv").rename("the Nile's yearly flow")).plot(left)
returns = 100 * np.log(gs.read_series(examples / "wti.csv").dropna()).diff()
gs.density(returns["2010":].rename("daily return on oil from 2010, %")).plot(right)
figure.savefig(here / "overview.png", dpi=110, metadata={"Software": None})
