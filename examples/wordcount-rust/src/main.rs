//! Counts how often each word occurs. Words are split at ASCII white space, and keep their case.

use motley::{Job, Output, Result};

fn count_words(line: &[u8], out: &mut Output) -> Result {
    for word in motley::words(line) {
        out.emit_int(word, 1);
    }
    Ok(())
}

fn main() {
    Job::new().map(count_words).builtin_reduce("sum").run();
}
