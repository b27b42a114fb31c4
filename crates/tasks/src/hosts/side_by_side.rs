//! Work on several servers at once.

use std::{
    sync::{Mutex, PoisonError},
    thread,
};

/// Much of the time goes in waiting for a registry, a source or the disk.
const AT_ONCE: usize = 8;

/// The results keep the order of `items`.
pub(super) fn side_by_side<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Vec::from_iter(items);
    let (count, waiting) = (items.len(), Mutex::new(items.into_iter().enumerate()));
    let take = || {
        let (index, item) = waiting.lock().unwrap_or_else(PoisonError::into_inner).next()?;
        Some((index, work(item)))
    };
    let mut done: Vec<(usize, R)> = thread::scope(|scope| {
        let workers = Vec::from_iter(
            (0..AT_ONCE.min(count))
                .map(|_| scope.spawn(|| Vec::from_iter(std::iter::from_fn(&take)))),
        );
        workers
            .into_iter()
            .flat_map(|worker| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
