//! `cat`, for tests on Windows, where it is the simplest server too.

use std::fs::File;
use std::io::{self, Read, Write};

fn main() -> io::Result<()> {
    let names: Vec<String> = std::env::args().skip(1).collect();
    if names.is_empty() {
        return print(io::stdin());
    }
    for name in names {
        if name == "-" {
            print(io::stdin())?;
        } else {
            print(File::open(name)?)?;
        }
    }
    Ok(())
}

fn print(mut input: impl Read) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let length = input.read(&mut buffer)?;
        if length == 0 {
            return Ok(());
        }
        io::stdout().write_all(&buffer[..length])?;
        io::stdout().flush()?;
    }
}
