"""JADE as it is usually written down: every cumulant matrix, and whole rotation matrices."""

from itertools import combinations, product

import numpy as np


def demixing_matrix(signals):
    centred = signals - signals.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    whitening = axes.T / np.sqrt(variances)[:, None]
    z = centred @ whitening.T
    size = z.shape[1]
    eye = np.eye(size)
    matrices = [
        (z.T * z[:, i] * z[:, j]) @ z / len(z)
        - eye[i, j] * eye
        - np.outer(eye[i], eye[j])
        - np.outer(eye[j], eye[i])
        for i, j in product(range(size), repeat=2)
    ]
    rotation, largest = eye, 1.0
    while largest > 1e-8:
        largest = 0.0
        for p, q in combinations(range(size), 2):
            a = np.array([matrix[p, p] - matrix[q, q] for matrix in matrices])
            b = np.array([matrix[p, q] + matrix[q, p] for matrix in matrices])
            angle = np.arctan2(2 * a @ b, a @ a - b @ b) / 4
            turn = eye.copy()
            turn[p, p] = turn[q, q] = np.cos(angle)
            turn[q, p], turn[p, q] = np.sin(angle), -np.sin(angle)
            matrices = [turn.T @ matrix @ turn for matrix in matrices]
            rotation, largest = rotation @ turn, max(largest, abs(angle))
    return rotation.T @ whitening
