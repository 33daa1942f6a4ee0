"""An anomaly detector learns a new activity on an emulated Cortex-M0, and still catches another.

python examples/learn_on_device.py

It needs the Arm compiler: sudo apt install gcc-arm-none-eabi libnewlib-arm-none-eabi
The smart-watch recordings are BasicMotions, from the University of East Anglia.
"""

import sys

from edgeres import AnomalyDetector, EdgeresError
from edgeres.data.bundled import basic_motions
from edgeres.export import on_device

ACTIVITIES = ("Standing", "Walking", "Running", "Badminton")


def of(dataset, *activities):
    return [each.values for each in dataset.recordings if each.label in activities]


def show_alarms(device, test, title):
    counts = []
    for activity in ACTIVITIES:
        alarms = [device.watch(recording).alarms.any() for recording in of(test, activity)]
        counts.append(f"{activity} {sum(alarms)}/{len(alarms)}")
    print(f"{title}: {', '.join(counts)}")


def main():
    train, test = basic_motions()
    detector = AnomalyDetector().fit(of(train, "Standing", "Running"))

    with on_device(detector, "cortex-m0") as device:
        print(f"Trained on standing and running. Unseen recordings that alarm on {device.chip}:")
        show_alarms(device, test, "at first")
        for recording in of(train, "Walking"):
            device.watch(recording, learn=True)
        show_alarms(device, test, "after it has learned walking")
        saved = device.learned

    same = saved == detector.learn(of(train, "Walking"))
    print(f"It learned {len(saved):,} bytes, which {'equal' if same else 'DIFFER from'} Python's.")

    with on_device(detector, "cortex-m0") as device:
        device.learned = saved
        show_alarms(device, test, "after a restart with those bytes")


if __name__ == "__main__":
    try:
        main()
    except EdgeresError as error:
        sys.exit(str(error))
