"""Forecast a chaotic laser, with intervals, and let the forecast run free."""

import numpy as np

from edgeres import Forecaster
from edgeres.data import laser

series = laser()[:6000]
past, future = series[:4500], series[4500:]
model = Forecaster(horizon=8, trials=60).fit(past)

truth = model.truth(series)[4500:]  # (time, horizon, targets)
forecasts = model.predict(series)[4500:-8]
print("steps ahead  MSE      90% interval held")
for ahead, width in enumerate(model.interval(0.9)):
    errors = np.abs(forecasts - truth)[:, ahead]
    print(f"{ahead + 1:11}  {np.mean(errors**2):.1e}  {np.mean(errors <= width):.0%}")

free = model.generate(past, steps=1500)
print(f"running free, the first 50 steps have an MSE of {np.mean((free - future)[:50] ** 2):.1e}")
print(f"and all 1,500 stay between {free.min():.2f} and {free.max():.2f}")
