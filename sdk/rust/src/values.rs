use std::iter;

use crate::protocol::{parse_header, read_batch, HEADER_SIZE, SAME_KEY};
use crate::Result;

/// Streams the values of one key, so a key may have more than fit in memory.
/// They can be read once; those left unread are skipped.
pub struct Values {
    batch: Vec<u8>,
    at: usize,
    /// The next record is the one that carried the key.
    first: bool,
}

impl Values {
    /// Returns the key's next value. A record that has none gives an empty one.
    #[allow(clippy::should_implement_trait)] // an Iterator cannot lend from its own buffer
    #[inline]
    pub fn next(&mut self) -> Option<&[u8]> {
        let (key_size, size) = self.peek()?;
        let skipped = match key_size {
            SAME_KEY => 0,
            _ if self.first => key_size,
            _ => return None,
        };
        let line = &self.batch[self.at + HEADER_SIZE..][..size];
        self.at += HEADER_SIZE + size;
        self.first = false;
        Some(line.get(skipped + 1..).unwrap_or_default())
    }

    /// Yields each value as an integer, or an error that shows it.
    #[inline]
    pub fn ints(&mut self) -> impl Iterator<Item = Result<i64>> + '_ {
        iter::from_fn(|| match self.next()? {
            [digit @ b'0'..=b'9'] => Some(Ok(i64::from(digit - b'0'))),
            value => Some(crate::parse(value)),
        })
    }

    pub(crate) fn open() -> Self {
        Self { batch: Vec::new(), at: 0, first: false }
    }

    /// Moves to the next key, if any, and copies it, since its values may outlast the batch.
    pub(crate) fn next_key(&mut self, key: &mut Vec<u8>) -> bool {
        while self.next().is_some() {}
        if let Some((key_size, _)) = self.peek() {
            key.clear();
            key.extend_from_slice(&self.batch[self.at + HEADER_SIZE..][..key_size]);
            self.first = true;
        }
        self.first
    }

    /// Returns the header of the next record.
    #[inline]
    fn peek(&mut self) -> Option<(usize, usize)> {
        while self.at == self.batch.len() {
            if !read_batch(&mut self.batch) {
                return None;
            }
            self.at = 0;
        }
        Some(parse_header(&self.batch[self.at..]))
    }
}
