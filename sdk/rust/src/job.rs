use std::{env, process};

use crate::protocol::{read_batch, take_line};
use crate::row::locate_fields;
use crate::{fail, quote, Output, Result, Row, Values};

/// Maps a whole batch, so that the job's own function is inlined in the loop.
type MapBatch<'a> = Box<dyn FnMut(&[u8], &mut Output) -> Result + 'a>;
type AfterMap<'a> = Box<dyn FnOnce(&mut Output) -> Result + 'a>;
type Reduce<'a> = Box<dyn FnMut(&[u8], &mut Values, &mut Output) -> Result + 'a>;

enum Reducer<'a> {
    Builtin(&'a str),
    Guest(Reduce<'a>),
}

/// The functions and properties of one map/reduce program.
#[derive(Default)]
#[must_use = "a job does nothing until it is run"]
pub struct Job<'a> {
    map: Option<MapBatch<'a>>,
    after_map: Option<AfterMap<'a>>,
    combine: Option<Reducer<'a>>,
    reduce: Option<Reducer<'a>>,
    columns: &'a [&'a str],
    properties: Vec<(&'static str, String)>,
}

impl<'a> Job<'a> {
    /// Returns a job with no functions yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `map` for each input line, without its line end.
    pub fn map(mut self, mut map: impl FnMut(&[u8], &mut Output) -> Result + 'a) -> Self {
        self.columns = &[];
        self.map = Some(Box::new(move |mut batch, out| {
            while !batch.is_empty() {
                let line = take_line(&mut batch);
                map(line, out).map_err(|error| format!("map of {}: {error}", quote(line)))?;
            }
            Ok(())
        }));
        self
    }

    /// Calls `map` for each input row, with the fields in `columns`, in place of [`Job::map`].
    pub fn map_rows(mut self, columns: &'a [&'a str], mut map: impl FnMut(&Row, &mut Output) -> Result + 'a) -> Self {
        assert!(!columns.is_empty(), "map_rows needs at least one column");
        let mut fields = vec![0..0; columns.len()];
        self.columns = columns;
        self.map = Some(Box::new(move |batch, out| {
            let mut at = 0;
            while at < batch.len() {
                at = locate_fields(batch, at, &mut fields);
                let row = Row { columns, batch, fields: &fields };
                map(&row, out).map_err(|error| format!("map of the row that starts {}: {error}", quote(row.at(0))))?;
            }
            Ok(())
        }));
        self
    }

    /// Calls `after_map` once at the end of each map task.
    pub fn after_map(mut self, after_map: impl FnOnce(&mut Output) -> Result + 'a) -> Self {
        self.after_map = Some(Box::new(after_map));
        self
    }

    /// Shrinks map output before the shuffle. `combine` sees any share of a
    /// key's values, and the reducer sees what it emits.
    pub fn combine(mut self, combine: impl FnMut(&[u8], &mut Values, &mut Output) -> Result + 'a) -> Self {
        self.combine = Some(Reducer::Guest(Box::new(combine)));
        self
    }

    /// Combines with the built-in reducer called `name`.
    pub fn builtin_combine(mut self, name: &'a str) -> Self {
        self.combine = Some(Reducer::Builtin(name));
        self
    }

    /// Calls `reduce` once for each key. A job with no reducer is map-only.
    pub fn reduce(mut self, reduce: impl FnMut(&[u8], &mut Values, &mut Output) -> Result + 'a) -> Self {
        self.reduce = Some(Reducer::Guest(Box::new(reduce)));
        self
    }

    /// Reduces with a built-in, such as `"sum"` or `"top:10"`, which combines by itself.
    pub fn builtin_reduce(mut self, name: &'a str) -> Self {
        self.reduce = Some(Reducer::Builtin(name));
        self
    }

    /// Reads input as `lines`, `csv`, `tsv`, `jsonl` or `whole`, unless `--format` says otherwise.
    pub fn format(self, name: &str) -> Self {
        self.property("format", name)
    }

    /// Asks for one key order across all output parts.
    pub fn sorted(self) -> Self {
        self.property("sorted", true)
    }

    /// Asks for each key's values in byte order, not input order.
    pub fn sort_values(self) -> Self {
        self.property("sort-values", true)
    }

    /// Orders keys as numbers.
    pub fn numeric(self) -> Self {
        self.property("numeric", true)
    }

    /// Orders keys from the greatest down.
    pub fn reverse(self) -> Self {
        self.property("reverse", true)
    }

    /// Sends keys whose first `count` tab-separated fields agree to one reducer.
    pub fn partition_fields(self, count: u32) -> Self {
        self.property("partition-fields", count)
    }

    /// Runs the part of the job that the host asks for, and exits if it fails.
    pub fn run(self) {
        let phase = env::var("MOTLEY_PHASE").unwrap_or_else(|_| {
            eprintln!("This is a Motley SDK job, not a plain filter. Run it as: motley run JOB -i INPUT");
            process::exit(2)
        });
        let mut out = Output::open();
        let result = match phase.as_str() {
            "describe" => self.describe(&mut out),
            "map" => self.run_map(&mut out),
            "combine" => run_reduce(&phase, self.combine, &mut out),
            "reduce" => run_reduce(&phase, self.reduce, &mut out),
            _ => Err(format!("unknown phase {phase:?}").into()),
        };
        match result {
            Ok(()) => out.close(),
            Err(error) => fail(error),
        }
    }

    fn property(mut self, key: &'static str, value: impl ToString) -> Self {
        self.properties.push((key, value.to_string()));
        self
    }

    fn describe(&self, out: &mut Output) -> Result {
        if self.map.is_none() && self.after_map.is_none() {
            return Err("the job has no map function".into());
        }
        for (key, reducer) in [("combine", &self.combine), ("reduce", &self.reduce)] {
            match reducer {
                Some(Reducer::Builtin(name)) => out.emit(key, name),
                Some(Reducer::Guest(_)) => out.emit(key, "guest"),
                None => {}
            }
        }
        self.columns.iter().for_each(|name| out.emit("column", name));
        self.properties.iter().for_each(|(key, value)| out.emit(key, value));
        Ok(())
    }

    fn run_map(mut self, out: &mut Output) -> Result {
        let mut batch = Vec::new();
        while read_batch(&mut batch) {
            let map = self.map.as_mut().ok_or("the job has input but no map function")?;
            out.with_input(&batch, |out| map(&batch, out))?;
            // Flushing now lets the host blame a bad record on the right input.
            out.flush();
        }
        self.after_map.map_or(Ok(()), |after_map| after_map(out))
    }
}

fn run_reduce(phase: &str, reducer: Option<Reducer>, out: &mut Output) -> Result {
    let mut reduce = match reducer {
        Some(Reducer::Guest(reduce)) => reduce,
        _ => return Err(format!("the job has no {phase} function").into()),
    };
    let (mut key, mut values) = (Vec::new(), Values::open());
    while values.next_key(&mut key) {
        reduce(&key, &mut values, out).map_err(|error| format!("{phase} of key {}: {error}", quote(&key)))?;
    }
    Ok(())
}
