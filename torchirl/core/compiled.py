"""numba's settings. It takes half a second to load, so import what uses it late."""

import numba

#: Sums may be reordered and fused, but infinities and NaN keep their meaning.
compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
