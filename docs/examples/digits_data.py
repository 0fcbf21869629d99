"""Writes images.npy and labels.npy for digits.cpp into the current folder.

They are the 1,797 handwritten digits that scikit-learn ships: the test set of "Optical Recognition
of Handwritten Digits" by E. Alpaydin and C. Kaynak, from the UCI Machine Learning Repository.
"""

import numpy as np
from sklearn.datasets import load_digits

digits = load_digits()
np.save("images.npy", (digits.images[:, None] / 16).astype(np.float32))
np.save("labels.npy", digits.target.astype(np.int32))
