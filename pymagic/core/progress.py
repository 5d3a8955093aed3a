"""Progress bars."""

from threading import RLock

from tqdm import tqdm as _tqdm


class tqdm(_tqdm):  # type: ignore[type-arg]
    """tqdm's bar, with a thread lock in place of its semaphore, which a signal would leak."""


tqdm.set_lock(RLock())
