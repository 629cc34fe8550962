//! Locks on state that tasks share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Takes the lock, even if a task panicked while holding it.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
