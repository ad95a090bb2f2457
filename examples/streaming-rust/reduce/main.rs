//! The reducer of a word count for Hadoop Streaming or Motley, and its combiner
//! too: adds up sorted lines of `WORD<TAB>COUNT`.
//!
//!     rustc --edition 2021 -O -o reduce main.rs

use std::error::Error;
use std::io::{self, BufWriter, Read, Write};

const BLOCK_SIZE: usize = 64 << 10;

struct Totals<W> {
    output: W,
    /// The current word and its tab, or nothing before the first.
    word: Vec<u8>,
    total: u64,
}

impl<W: Write> Totals<W> {
    fn add_lines(&mut self, mut lines: &[u8]) -> Result<(), Box<dyn Error>> {
        while !lines.is_empty() {
            // Words are short, so comparing in place beats a call to memcmp.
            if self.word.is_empty() || !self.word.iter().zip(lines).all(|(a, b)| a == b) {
                self.end_word()?;
                let end = lines.iter().position(|byte| matches!(byte, b'\t' | b'\n'));
                self.word
                    .extend_from_slice(&lines[..=end.filter(|&end| lines[end] == b'\t').ok_or("a line has no tab")?]);
            }
            let (mut at, mut count) = (self.word.len(), 0);
            while lines[at] != b'\n' {
                count = count * 10 + u64::from(char::from(lines[at]).to_digit(10).ok_or("a count is not a number")?);
                at += 1;
            }
            self.total += count;
            lines = &lines[at + 1..];
        }
        Ok(())
    }

    fn end_word(&mut self) -> io::Result<()> {
        if self.word.is_empty() {
            return Ok(());
        }
        let digits_start = self.word.len();
        while self.total > 0 || self.word.len() == digits_start {
            self.word.push(b'0' + (self.total % 10) as u8);
            self.total /= 10;
        }
        self.word[digits_start..].reverse();
        self.word.push(b'\n');
        self.output.write_all(&self.word)?;
        self.word.clear();
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let output = BufWriter::with_capacity(BLOCK_SIZE, io::stdout().lock());
    let mut totals = Totals { output, word: Vec::new(), total: 0 };
    let (mut stdin, mut input) = (io::stdin().lock(), Vec::new());
    while stdin.by_ref().take(BLOCK_SIZE as u64).read_to_end(&mut input)? > 0 {
        let whole = input.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        totals.add_lines(&input[..whole])?;
        input.drain(..whole);
    }
    if !input.is_empty() {
        input.push(b'\n');
        totals.add_lines(&input)?;
    }
    totals.end_word()?;
    Ok(totals.output.flush()?)
}
