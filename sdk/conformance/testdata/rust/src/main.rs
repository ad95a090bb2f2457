//! The conformance guest in Rust. See ../../../conformance_test.go.

use std::cell::Cell;

use motley::{Job, Output, Result, Row, Values};

type Reducer = fn(&[u8], &mut Values, &mut Output) -> Result;

fn map_line(mapper: &str, line: &[u8], out: &mut Output) -> Result {
    match mapper {
        "echo" => out.emit_key(line),
        "words" => motley::words(line).for_each(|word| out.emit_int(word, 1)),
        "fields" => motley::fields(line, b',').zip(0..).for_each(|(field, index)| out.emit_int(field, index)),
        "pairs" => match (motley::field(line, b',', 0).ok_or("no key")?, motley::field(line, b',', 1)) {
            (key, Some(value)) => out.emit(key, value),
            (key, None) => out.emit_key(key),
        },
        "tally" => {
            out.count("bytes", line.len() as i64);
            out.count("debt", -2);
        }
        "print" => {
            println!("chatter");
            out.emit_key(line);
        }
        _ => return Err("Refused".into()),
    }
    Ok(())
}

fn map_row(mapper: &str, row: &Row, out: &mut Output) -> Result {
    out.emit(row.get(if mapper == "rows" { "content" } else { "colour" }), row.at(0));
    Ok(())
}

fn list(key: &[u8], values: &mut Values, out: &mut Output) -> Result {
    let mut count = 0;
    while let Some(value) = values.next() {
        out.emit(key, value);
        count += 1;
    }
    out.emit_int(key, -count);
    Ok(())
}

fn first(key: &[u8], values: &mut Values, out: &mut Output) -> Result {
    out.emit(key, values.next().ok_or("no value")?);
    Ok(())
}

fn keys(key: &[u8], _: &mut Values, out: &mut Output) -> Result {
    out.emit_key(key);
    Ok(())
}

fn total(key: &[u8], values: &mut Values, out: &mut Output) -> Result {
    out.emit_int(key, values.ints().sum::<Result<i64>>()?);
    Ok(())
}

fn own_reducer(name: &str) -> Option<Reducer> {
    match name {
        "list" => Some(list),
        "first" => Some(first),
        "keys" => Some(keys),
        "total" => Some(total),
        _ => None,
    }
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    let (mapper, combiner, reducer) = (args[1].as_str(), args[2].as_str(), args[3].as_str());
    let lines = Cell::new(0);
    let mut job = match mapper {
        "after" => Job::new(),
        "rows" | "undeclared" => Job::new().map_rows(&["name", "content"], |row, out| map_row(mapper, row, out)),
        _ => Job::new().map(|line, out| {
            lines.set(lines.get() + 1);
            map_line(mapper, line, out)
        }),
    };
    if matches!(mapper, "tally" | "after") {
        job = job.after_map(|out| {
            out.emit_int("lines", lines.get());
            Ok(())
        });
    }
    job = match own_reducer(combiner) {
        Some(own) => job.combine(own),
        None if combiner == "none" => job,
        None => job.builtin_combine(combiner),
    };
    job = match own_reducer(reducer) {
        Some(own) => job.reduce(own),
        None if reducer == "none" => job,
        None => job.builtin_reduce(reducer),
    };
    for property in &args[4..] {
        job = match property.as_str() {
            "sorted" => job.sorted(),
            "sort-values" => job.sort_values(),
            "numeric" => job.numeric(),
            "reverse" => job.reverse(),
            "partition-fields" => job.partition_fields(1),
            format => job.format(format),
        };
    }
    job.run();
}
