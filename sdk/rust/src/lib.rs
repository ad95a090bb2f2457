//! Turns a Rust program into a Motley job.
//!
//! ```no_run
//! motley::Job::new()
//!     .map(|line, out| {
//!         motley::words(line).for_each(|word| out.emit_int(word, 1));
//!         Ok(())
//!     })
//!     .builtin_reduce("sum")
//!     .run();
//! ```
//!
//! Nothing here allocates per record. Standard output carries the job's
//! records, and Rust cannot redirect it, so print with `eprintln!`.

#![warn(missing_docs)]

mod job;
mod output;
mod protocol;
mod row;
mod scan;
mod values;

pub use job::Job;
pub use output::Output;
pub use row::Row;
pub use scan::{field, fields, words, Fields, Words};
pub use values::Values;

/// What a job's functions return. Any error fails the job, with its message.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Parses bytes as `str::parse` does text, with an error that shows them.
pub fn parse<T: std::str::FromStr>(bytes: &[u8]) -> Result<T> {
    std::str::from_utf8(bytes)
        .ok()
        .and_then(|text| text.parse().ok())
        .ok_or_else(|| format!("{} is not a valid {}", quote(bytes), std::any::type_name::<T>()).into())
}

/// Shows the start of a record in a message.
fn quote(bytes: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&bytes[..bytes.len().min(200)]))
}

/// Ends the job, for a failure that its functions could do nothing about.
#[cold]
fn fail(message: impl std::fmt::Display) -> ! {
    eprintln!("{message}");
    std::process::exit(1)
}
