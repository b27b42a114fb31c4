//! Lines on their way to one side, in order.
//!
//! Each side's reader writes to the other side itself, which is fast and slows a sender down to the
//! receiver's pace. What it has to say back to its own side it leaves to a courier thread: blocking
//! on that write while the same side blocks on us would be a deadlock.

use std::{
    collections::VecDeque,
    io,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    thread::{self, Thread},
};

/// Queued bytes from which a reader must wait, so that a side that never reads cannot fill the memory.
const BACKLOG_BYTES: usize = 16 << 20;

/// Takes whole lines. Dropping it closes the stream.
pub(super) type Sink = Box<dyn FnMut(Vec<u8>) -> io::Result<()> + Send>;

#[derive(Clone)]
pub(super) struct Outbox {
    shared: Arc<Shared>,
    courier: Thread,
}

struct Shared {
    /// `None` stands for the end of the stream.
    queue: Mutex<VecDeque<Option<Vec<u8>>>>,
    queued_bytes: AtomicUsize,
    sink: Mutex<Option<Sink>>,
}

impl Outbox {
    pub fn new(sink: Sink) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            queue: Mutex::default(),
            queued_bytes: AtomicUsize::new(0),
            sink: Mutex::new(Some(sink)),
        });
        let errands = Arc::clone(&shared);
        let courier = thread::Builder::new().spawn(move || {
            while errands.flush() {
                thread::park();
            }
        })?;
        Ok(Self { shared, courier: courier.thread().clone() })
    }

    /// Whether there was anything to queue.
    pub fn queue(&self, lines: Vec<Vec<u8>>) -> bool {
        let is_any = !lines.is_empty();
        if is_any {
            self.shared.queued_bytes.fetch_add(lines.iter().map(Vec::len).sum(), Ordering::Relaxed);
            lock(&self.shared.queue).extend(lines.into_iter().map(Some));
        }
        is_any
    }

    /// Writes what is queued. False once the stream is closed or broken.
    pub fn flush(&self) -> bool {
        self.shared.flush()
    }

    /// Leaves the writing to the courier, unless that has fallen far behind.
    pub fn flush_later(&self) {
        self.courier.unpark();
        if self.shared.queued_bytes.load(Ordering::Relaxed) > BACKLOG_BYTES {
            self.flush();
        }
    }

    /// Closes the stream after what is queued.
    pub fn close(&self) {
        lock(&self.shared.queue).push_back(None);
        self.courier.unpark();
    }
}

impl Shared {
    fn flush(&self) -> bool {
        let mut sink = lock(&self.sink);
        loop {
            let Some(next) = lock(&self.queue).pop_front() else {
                return sink.is_some();
            };
            self.queued_bytes.fetch_sub(next.as_ref().map_or(0, Vec::len), Ordering::Relaxed);
            if next.zip(sink.as_mut()).is_none_or(|(line, write)| write(line).is_err()) {
                *sink = None;
            }
        }
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
