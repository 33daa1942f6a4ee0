"""The papers' test figures, as printed. The second paper gives its noisy CBF results as a plot."""

# For each task, in the order of the models: mean squared errors with their deviations. Only two
# cells of NARMA10 could be read in the copy at hand.
TABLE_1 = {
    "LASER": (
        "1.59e-3 ± 6.2e-4",
        "1.70e-3 ± 4.6e-4",
        "1.56e-3",
        "3.09e-3 ± 1.4e-4",
        "3.87e-3 ± 2.4e-3",
        "2.10e-3 ± 4.0e-4",
        "1.15e-3",
    ),
    "MG17": (
        "1.42e-9 ± 8.2e-11",
        "1.53e-9 ± 1.9e-10",
        "1.57e-9",
        "2.12e-9 ± 3.5e-10",
        "2.89e-9 ± 5.3e-10",
        "2.68e-9 ± 3.2e-10",
        "1.27e-9",
    ),
    "MG30": (
        "1.57e-8 ± 1.3e-9",
        "4.96e-9 ± 2.5e-10",
        "3.73e-9",
        "6.86e-9 ± 4.2e-10",
        "5.26e-9 ± 4.4e-10",
        "4.69e-9 ± 3.1e-10",
        "3.15e-9",
    ),
    "NARMA10": ("1.71e-3 ± 3.7e-4", "", "", "1.48e-3 ± 3.3e-4", "", "", ""),
}

# The same for accuracies in %.
TABLE_2 = {
    "BasicMotions": ("84.00 ± 2.55", "100.00 ± 0.00", "99.00 ± 1.22"),
    "CharacterTrajectories": ("95.31 ± 0.24", "96.81 ± 0.51", "97.31 ± 0.18"),
    "Epilepsy": ("86.96 ± 1.30", "86.96 ± 1.65", "88.84 ± 1.08"),
    "Libras": ("40.44 ± 1.94", "35.44 ± 1.38", "51.67 ± 2.17"),
    "PhonemeSpectra": ("7.00 ± 0.60", "8.77 ± 0.46", "8.73 ± 0.46"),
    "UWaveGestureLibrary": ("74.13 ± 1.07", "70.50 ± 0.81", "78.75 ± 1.33"),
}
