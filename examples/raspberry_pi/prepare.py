"""On a desktop: train the model that edgeres.service runs, and save sensor lines to try it on.

python prepare.py
edgeres stream activity.edgeres watch.csv --events

docs/raspberry-pi.md has the steps on the Pi.
"""

import numpy as np

from edgeres import Classifier
from edgeres.data import basic_motions

train, test = basic_motions()
model = Classifier(sample_rate=10).fit(train.sequences, train.labels)
model.save("activity.edgeres")

# The unseen recordings, one activity after the other, with no break between them.
np.savetxt("watch.csv", np.concatenate(test.sequences), "%.4f", ",")
activities = list(dict.fromkeys(test.labels))
print("watch.csv holds", ", ".join(activities))
