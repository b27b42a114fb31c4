//! Work on several servers at once.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

/// Much of the time goes in waiting for a registry or a source.
const AT_ONCE: usize = 8;

/// The results keep the order of `items`.
pub(super) fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        Some(next.fetch_add(1, Ordering::Relaxed))
            .and_then(|index| Some((index, work(items.get(index)?))))
    };
    let mut done: Vec<(usize, R)> = thread::scope(|scope| {
        let workers = Vec::from_iter(
            (0..AT_ONCE.min(items.len()))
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
