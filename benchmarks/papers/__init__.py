"""The experiments of the two papers, rerun on edgeres's reservoirs. See docs/accuracy.md."""
