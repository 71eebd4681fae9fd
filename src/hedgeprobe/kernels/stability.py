"""Whether a recursion is stable, without finding its poles."""

from hedgeprobe.kernels.jit import Floats, driver

# Nearer to the unit circle than this, rounding could decide the test.
MARGIN = 1e-6


@driver
def is_stable(feedback: Floats) -> bool:
    """Schur and Cohn's test of y[t] = sum of feedback[k] y[t - 1 - k]. It uses up `feedback`."""
    for order in range(feedback.size - 1, -1, -1):
        last = feedback[order]
        if not abs(last) < 1 - MARGIN:
            return False
        for lag in range((order + 1) // 2):
            near, far = feedback[lag], feedback[order - 1 - lag]
            feedback[lag] = (near + last * far) / (1 - last * last)
            feedback[order - 1 - lag] = (far + last * near) / (1 - last * last)
    return True
