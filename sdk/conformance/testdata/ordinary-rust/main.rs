//! A program that knows nothing of Motley. See ../../ordinary_test.go.

use std::collections::hash_map::RandomState;
use std::error::Error;
use std::fs::{self, File};
use std::hash::{BuildHasher, Hasher};
use std::io::Write;
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{env, thread};

fn main() -> Result<(), Box<dyn Error>> {
    for argument in env::args().skip(1) {
        println!("argument\t{argument}");
    }
    println!("variable\t{}", env::var("GREETING")?);
    println!("time\t{}", UNIX_EPOCH.elapsed()?.as_millis());

    let start = Instant::now();
    thread::sleep(Duration::from_millis(50));
    println!("slept\t{}", start.elapsed().as_millis());

    println!("random\t{}", RandomState::new().build_hasher().finish());
    println!("side\t{}", fs::read_to_string("side.txt")?);

    let create = |path| File::options().write(true).create_new(true).open(path);
    create("/tmp/draft")?.write_all(b"noted")?;
    fs::rename("/tmp/draft", "/tmp/note")?;
    println!("tmp\t{}", fs::read_to_string("/tmp/note")?);
    create("/tmp/draft")?; // left for another task not to find
    Ok(fs::remove_file("/tmp/note")?)
}
