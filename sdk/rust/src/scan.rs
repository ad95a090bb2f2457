//! Scanners that test sixteen bytes at a time.

const LANES: usize = 16;
const WINDOW: usize = 64;

/// Yields the words of `text`: the runs of bytes between ASCII white space
/// (space, tab, LF, VT, FF and CR).
#[inline]
pub fn words(text: &[u8]) -> Words<'_> {
    Words { text, scanned: 0, edges: 0, after_space: 1 }
}

/// The iterator that [`words`] returns.
pub struct Words<'a> {
    text: &'a [u8],
    scanned: usize,
    /// A bit for each place in the last window where a word starts or ends.
    edges: u64,
    after_space: u64,
}

impl Words<'_> {
    #[inline(always)]
    fn next_edge(&mut self) -> Option<usize> {
        while self.edges == 0 {
            if self.scanned > self.text.len() {
                return None;
            }
            let spaces = window_spaces(self.text, self.scanned);
            self.edges = spaces ^ (spaces << 1 | self.after_space);
            self.after_space = spaces >> (WINDOW - 1);
            self.scanned += WINDOW;
        }
        let edge = self.scanned - WINDOW + self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(edge)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (start, end) = (self.next_edge()?, self.next_edge()?);
        Some(&self.text[start..end])
    }
}

/// Has a bit for each of the 64 bytes from `text[at]` that is white space or past the end.
#[inline(always)]
fn window_spaces(text: &[u8], at: usize) -> u64 {
    let past_end = u64::MAX.checked_shl((text.len() - at) as u32).unwrap_or(0);
    if text.len() < LANES {
        return past_end | bits_where(&text[at..], is_space);
    }
    (0..WINDOW).step_by(LANES).fold(past_end, |spaces, lane| {
        // A load that would pass the end is moved back, and its bits forward.
        let from = (at + lane).min(text.len() - LANES);
        spaces | space_bits(chunk(text, from)).wrapping_shr((at + lane - from) as u32) << lane
    })
}

/// Yields the fields of `line`. Empty ones count, so n separators make n+1
/// fields. Quotes have no meaning.
#[inline]
pub fn fields(line: &[u8], separator: u8) -> Fields<'_> {
    Fields { rest: Some(line), separator }
}

/// Returns the field of `line` with this index, counting from 0.
#[inline]
pub fn field(line: &[u8], separator: u8, index: usize) -> Option<&[u8]> {
    fields(line, separator).nth(index)
}

/// The iterator that [`fields`] returns.
pub struct Fields<'a> {
    rest: Option<&'a [u8]>,
    separator: u8,
}

impl<'a> Iterator for Fields<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.rest?;
        let end = field_end(rest, self.separator);
        self.rest = rest.get(end + 1..);
        Some(&rest[..end])
    }
}

#[inline]
fn field_end(text: &[u8], separator: u8) -> usize {
    let mut at = 0;
    while at + LANES <= text.len() {
        match equal_bits(chunk(text, at), separator) {
            0 => at += LANES,
            found => return at + found.trailing_zeros() as usize,
        }
    }
    at + text[at..].iter().take_while(|&&byte| byte != separator).count()
}

#[inline(always)]
fn chunk(text: &[u8], at: usize) -> &[u8; LANES] {
    text[at..at + LANES].try_into().unwrap()
}

#[inline]
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn bits_where(bytes: &[u8], test: impl Fn(u8) -> bool) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 1 | u64::from(test(byte)))
}

use lanes::{equal_bits, space_bits};

#[cfg(target_feature = "simd128")]
mod lanes {
    use std::arch::wasm32::*;

    #[inline(always)]
    fn load(chunk: &[u8; 16]) -> v128 {
        // SAFETY: the chunk is as large as a vector, and this load needs no alignment.
        unsafe { v128_load(chunk.as_ptr().cast()) }
    }

    #[inline(always)]
    pub fn space_bits(chunk: &[u8; 16]) -> u64 {
        let bytes = load(chunk);
        let controls = u8x16_le(u8x16_sub(bytes, u8x16_splat(b'\t')), u8x16_splat(b'\r' - b'\t'));
        u8x16_bitmask(v128_or(controls, u8x16_eq(bytes, u8x16_splat(b' ')))).into()
    }

    #[inline(always)]
    pub fn equal_bits(chunk: &[u8; 16], byte: u8) -> u64 {
        u8x16_bitmask(u8x16_eq(load(chunk), u8x16_splat(byte))).into()
    }
}

#[cfg(not(target_feature = "simd128"))]
mod lanes {
    pub fn space_bits(chunk: &[u8; 16]) -> u64 {
        super::bits_where(chunk, super::is_space)
    }

    pub fn equal_bits(chunk: &[u8; 16], byte: u8) -> u64 {
        super::bits_where(chunk, |other| other == byte)
    }
}
