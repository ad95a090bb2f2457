//! The guest protocol. A batch is a header (kind, size) and records; a record
//! is a header (key size, size) and a line.

use std::io::{self, BufRead, Read};

pub const GREETING: &[u8] = b"MOTLEY\x00\x01";
pub const HEADER_SIZE: usize = 8;

/// Stands for the key size of a record that repeats the last key.
pub const SAME_KEY: usize = u32::MAX as usize;

#[derive(Clone, Copy)]
pub enum Kind {
    Records = 1,
    Counters = 2,
    End = 3,
}

#[inline]
pub fn header(first: usize, size: usize) -> [u8; HEADER_SIZE] {
    (first as u64 | (size as u64) << 32).to_le_bytes()
}

/// Returns the two numbers of the header that `bytes` starts with.
#[inline]
pub fn parse_header(bytes: &[u8]) -> (usize, usize) {
    let both = u64::from_le_bytes(bytes[..HEADER_SIZE].try_into().unwrap());
    (both as u32 as usize, (both >> 32) as usize)
}

/// Takes the first record off `batch`, and returns its line.
#[inline]
pub fn take_line<'a>(batch: &mut &'a [u8]) -> &'a [u8] {
    let (_, size) = parse_header(batch);
    let (line, rest) = batch[HEADER_SIZE..].split_at(size);
    *batch = rest;
    line
}

/// Replaces `batch` with the host's next one, and reports whether there was one.
pub fn read_batch(batch: &mut Vec<u8>) -> bool {
    try_read_batch(batch).unwrap_or_else(|error| crate::fail(format!("read input: {error}")))
}

fn try_read_batch(batch: &mut Vec<u8>) -> io::Result<bool> {
    let mut stdin = io::stdin().lock();
    if stdin.fill_buf()?.is_empty() {
        return Ok(false);
    }
    let mut header = [0; HEADER_SIZE];
    stdin.read_exact(&mut header)?;
    batch.resize(parse_header(&header).1, 0);
    stdin.read_exact(batch)?;
    Ok(true)
}
