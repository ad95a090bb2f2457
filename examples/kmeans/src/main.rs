//! One step of k-means: moves each centre to the mean of the points that are nearest to it.
//!
//!     motley run ./examples/kmeans -i points.txt --file centres.txt > next.txt
//!
//! A point is a line of numbers. A centre is a name, a tab and a point, as in
//! the output, which can so be the next step's centres.txt. A centre that no
//! point is nearest to is dropped.

use std::fs;

use motley::{Job, Output, Result, Values};

struct Centre {
    name: String,
    point: Vec<f64>,
}

fn read_centres() -> Result<Vec<Centre>> {
    let text = fs::read_to_string("centres.txt").map_err(|error| format!("give --file centres.txt: {error}"))?;
    let parse = |line: &str| {
        let (name, point) = line.split_once('\t').ok_or("a line of centres.txt has no tab")?;
        Ok(Centre { name: name.to_owned(), point: numbers(point.as_bytes())? })
    };
    text.lines().map(parse).collect()
}

fn numbers(text: &[u8]) -> Result<Vec<f64>> {
    motley::words(text).map(motley::parse).collect()
}

fn join(numbers: impl Iterator<Item = f64>) -> String {
    numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(" ")
}

/// Emits the point for its nearest centre, with a weight of 1 in front.
fn assign(centres: &[Centre], line: &[u8], out: &mut Output) -> Result {
    let point = numbers(line)?;
    if centres.iter().any(|centre| centre.point.len() != point.len()) {
        return Err("the point and a centre differ in dimensions".into());
    }
    let distance = |centre: &Centre| centre.point.iter().zip(&point).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
    let nearest = centres.iter().map(|centre| (distance(centre), centre)).min_by(|a, b| a.0.total_cmp(&b.0));
    out.emit(&nearest.ok_or("centres.txt is empty")?.1.name, [b"1 ", line].concat());
    Ok(())
}

/// Returns the total weight, and then the total of each coordinate.
fn add(values: &mut Values) -> Result<Vec<f64>> {
    let mut totals = numbers(values.next().unwrap_or_default())?;
    while let Some(value) = values.next() {
        for (total, number) in totals.iter_mut().zip(motley::words(value)) {
            *total += motley::parse::<f64>(number)?;
        }
    }
    Ok(totals)
}

fn main() {
    let mut centres = Vec::new();
    Job::new()
        .map(move |line, out| {
            if centres.is_empty() {
                centres = read_centres()?;
            }
            assign(&centres, line, out)
        })
        .combine(|name, values, out| {
            out.emit(name, join(add(values)?.into_iter()));
            Ok(())
        })
        .reduce(|name, values, out| {
            let totals = add(values)?;
            out.emit(name, join(totals[1..].iter().map(|total| total / totals[0])));
            Ok(())
        })
        .run();
}
