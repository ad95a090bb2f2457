//! The mapper of a word count for Hadoop Streaming or Motley: prints `WORD<TAB>1` for each word.
//!
//!     rustc --edition 2021 -O -o map main.rs

use std::io::{self, Read, Write};

const BLOCK_SIZE: usize = 32 << 10;

fn main() -> io::Result<()> {
    // What each byte prints, and whether it is part of a word. A table spares
    // the loop a branch that would be mispredicted at every word.
    let expansions: [([u8; 4], u32); 256] = std::array::from_fn(|byte| match byte as u8 {
        b' ' | b'\t'..=b'\r' => (*b"\t1\n\0", 0),
        letter => ([letter; 4], 1),
    });
    let (mut stdin, mut stdout) = (io::stdin().lock(), io::stdout().lock());
    let (mut input, mut output) = (vec![0; BLOCK_SIZE], vec![0; 3 * BLOCK_SIZE]);
    let mut in_word = 0;
    loop {
        let size = stdin.read(&mut input)?;
        if size == 0 {
            break;
        }
        let mut used = 0;
        for &byte in &input[..size] {
            let (text, is_word) = expansions[usize::from(byte)];
            output[used..used + text.len()].copy_from_slice(&text);
            // One byte for a letter, three for the space that ends a word, and none for another.
            used += (is_word + 3 * (in_word & !is_word)) as usize;
            in_word = is_word;
        }
        stdout.write_all(&output[..used])?;
    }
    if in_word == 1 {
        stdout.write_all(b"\t1\n")?;
    }
    stdout.flush()
}
