use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::mem::{self, ManuallyDrop};
#[cfg(unix)]
use std::os::unix::io::FromRawFd;
#[cfg(target_os = "wasi")]
use std::os::wasi::io::FromRawFd;
use std::ptr;

use crate::protocol::{header, Kind, GREETING, HEADER_SIZE};

/// Keeps a batch in the processor's cache on its way to the host.
const BATCH_SIZE: usize = 128 << 10;

/// A key of up to this size is copied with one load and one store.
const SHORT_KEY: usize = 16;

/// Collects what a job emits. Each method copies its arguments.
pub struct Output {
    /// A batch header, then records.
    buffer: Vec<u8>,
    used: usize,
    counters: BTreeMap<String, i64>,
    /// The batch being mapped. `SHORT_KEY` bytes can be read at each of its first `input_reach`.
    input: *const u8,
    input_reach: usize,
}

impl Output {
    /// Emits a record that prints as `key<TAB>value`.
    pub fn emit(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        let (key, value) = (key.as_ref(), value.as_ref());
        let line = self.reserve(key.len(), key.len() + 1 + value.len());
        line[..key.len()].copy_from_slice(key);
        line[key.len()] = b'\t';
        line[key.len() + 1..].copy_from_slice(value);
    }

    /// Emits a record with no value, which prints as the key alone.
    pub fn emit_key(&mut self, key: impl AsRef<[u8]>) {
        let key = key.as_ref();
        self.reserve(key.len(), key.len()).copy_from_slice(key);
    }

    /// Emits a record whose value is `n`, in decimal.
    #[inline(always)]
    pub fn emit_int(&mut self, key: impl AsRef<[u8]>, n: i64) {
        let key = key.as_ref();
        let offset = (key.as_ptr() as usize).wrapping_sub(self.input as usize);
        let has_room = self.used + HEADER_SIZE + SHORT_KEY + 2 <= BATCH_SIZE;
        if !(has_room && (0..10).contains(&n) && key.len() <= SHORT_KEY && offset < self.input_reach) {
            return self.emit_any_int(key, n);
        }
        // A short piece of the input with one digit, as in counting, takes three stores.
        // SAFETY: the buffer is never shorter than BATCH_SIZE, and `with_input` borrows the input.
        unsafe {
            let record = self.buffer.as_mut_ptr().add(self.used);
            let line = record.add(HEADER_SIZE);
            record.cast::<[u8; HEADER_SIZE]>().write(header(key.len(), key.len() + 2));
            ptr::copy_nonoverlapping(self.input.add(offset), line, SHORT_KEY);
            line.add(key.len()).cast::<[u8; 2]>().write([b'\t', b'0' + n as u8]);
        }
        self.used += HEADER_SIZE + key.len() + 2;
    }

    /// Adds `n` to the counter called `name`, whose total the job's summary shows.
    pub fn count(&mut self, name: &str, n: i64) {
        if let Some(total) = self.counters.get_mut(name) {
            *total += n;
        } else {
            self.counters.insert(name.to_owned(), n);
        }
    }

    #[inline(never)]
    fn emit_any_int(&mut self, key: &[u8], n: i64) {
        let mut text = [b'-'; 20];
        let (mut start, mut rest) = (text.len(), n.unsigned_abs());
        loop {
            start -= 1;
            text[start] = b'0' + (rest % 10) as u8;
            rest /= 10;
            if rest == 0 {
                break;
            }
        }
        self.emit(key, &text[start - usize::from(n < 0)..]);
    }

    pub(crate) fn open() -> Self {
        write(GREETING);
        Self {
            buffer: vec![0; BATCH_SIZE],
            used: HEADER_SIZE,
            counters: BTreeMap::new(),
            input: ptr::null(),
            input_reach: 0,
        }
    }

    /// Calls `map`, during which keys that lie in `batch` take the fast path.
    pub(crate) fn with_input<T>(&mut self, batch: &[u8], map: impl FnOnce(&mut Self) -> T) -> T {
        self.input = batch.as_ptr();
        self.input_reach = batch.len().saturating_sub(SHORT_KEY);
        let result = map(self);
        self.input_reach = 0;
        result
    }

    pub(crate) fn flush(&mut self) {
        if self.used > HEADER_SIZE {
            self.send(Kind::Records);
        }
    }

    pub(crate) fn close(mut self) {
        self.flush();
        for (name, total) in mem::take(&mut self.counters) {
            self.emit_int(name, total);
            self.send(Kind::Counters);
        }
        self.send(Kind::End);
    }

    /// Appends a record's header, and returns the space for its line.
    #[inline]
    fn reserve(&mut self, key_size: usize, size: usize) -> &mut [u8] {
        if self.buffer.len() - self.used < HEADER_SIZE + size {
            self.make_room(size);
        }
        let record = &mut self.buffer[self.used..][..HEADER_SIZE + size];
        self.used += record.len();
        record[..HEADER_SIZE].copy_from_slice(&header(key_size, size));
        &mut record[HEADER_SIZE..]
    }

    #[cold]
    fn make_room(&mut self, size: usize) {
        self.flush();
        self.buffer.resize(BATCH_SIZE.max(2 * HEADER_SIZE + size), 0);
    }

    fn send(&mut self, kind: Kind) {
        self.buffer[..HEADER_SIZE].copy_from_slice(&header(kind as usize, self.used - HEADER_SIZE));
        write(&self.buffer[..self.used]);
        self.used = HEADER_SIZE;
    }
}

/// Bypasses `io::stdout`, which would search each batch for line ends and cut it there.
fn write(bytes: &[u8]) {
    // SAFETY: standard output is open, and is not closed here.
    let mut stdout = ManuallyDrop::new(unsafe { File::from_raw_fd(1) });
    if let Err(error) = stdout.write_all(bytes) {
        crate::fail(format!("write output: {error}"));
    }
}
