"""Train on cut recordings, then follow the activities in one uncut stream."""

import numpy as np

from edgeres import Classifier
from edgeres.data import basic_motions

train, test = basic_motions()
model = Classifier(sample_rate=train.rate).fit(train.sequences, train.labels)

# Thirty seconds of each activity, as a watch would meet them: with no cuts and no resets.
day = ["Standing", "Walking", "Running", "Badminton", "Walking"]
samples = np.concatenate(
    [np.concatenate([r.values for r in test.recordings if r.label == name][:3]) for name in day]
)

stream = model.stream()
for sample in samples:
    for event in stream.listen(sample):
        print(f"{event.step / train.rate:5.1f} s  {event.label or 'unknown'}")
