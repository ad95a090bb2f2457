//! Lists, for each word, the files that have it: `WORD<TAB>FILE<TAB>FILE...`.
//!
//!     motley run ./examples/inverted-index -i books/

use std::collections::HashSet;

use motley::{Job, Output, Result, Row, Values};

fn index_file(file: &Row, out: &mut Output) -> Result {
    for word in motley::words(file.get("content")).collect::<HashSet<_>>() {
        out.emit(word, file.get("name"));
    }
    Ok(())
}

fn list_files(word: &[u8], names: &mut Values, out: &mut Output) -> Result {
    let mut line = word.to_vec();
    while let Some(name) = names.next() {
        line.push(b'\t');
        line.extend_from_slice(name);
    }
    out.emit_key(line);
    Ok(())
}

fn main() {
    Job::new().format("whole").map_rows(&["name", "content"], index_file).sort_values().reduce(list_files).run();
}
