//! Packs the tokenizer's vocabulary into a quarter of the size at which its crate embeds it. Each
//! token is written after a byte with its length, in the order of rank, and the whole is deflated.

use flate2::Compression;
use flate2::write::DeflateEncoder;
use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let tokenizer = tiktoken_rs::o200k_base()?;
    let mut vocabulary = Vec::new();
    for rank in 0.. {
        // Only special tokens follow the first unused rank.
        let Ok(token) = tokenizer.decode_bytes(&[rank]) else { break };
        vocabulary.push(u8::try_from(token.len())?);
        vocabulary.extend(token);
    }

    let out_dir = PathBuf::from(std::env::var("OUT_DIR")?);
    let file = File::create(out_dir.join("o200k_base"))?;
    let mut encoder = DeflateEncoder::new(file, Compression::default());
    encoder.write_all(&vocabulary)?;
    encoder.try_finish()?;
    Ok(())
}
