"""Learn how a healthy machine vibrates, then watch a stream in which a bearing starts to rattle."""

import numpy as np

from edgeres import AnomalyDetector

RATE = 200  # Hz
random = np.random.default_rng(0)


def vibration(seconds, rattle=0.0):
    time = np.arange(seconds * RATE)[:, None] / RATE
    hum = np.sin(2 * np.pi * time * [12, 7]) + random.normal(0, 0.1, (len(time), 2))
    return hum + rattle * np.sin(2 * np.pi * 61 * time)


detector = AnomalyDetector(sample_rate=RATE, false_alarm_rate=0.001).fit(vibration(600))

stream = detector.stream()
samples = np.concatenate([vibration(15), vibration(10, rattle=0.3), vibration(20)])
for step, sample in enumerate(samples, 1):
    score = stream.step(sample)
    if step % (5 * RATE) == 0:
        print(f"{step // RATE:2} s  score {score:.2f}  {'ALARM' if stream.alarm else 'normal'}")
