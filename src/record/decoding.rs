//! Decompresses HTTP bodies for the capture. The traffic itself stays compressed.

use brotli_decompressor::DecompressorWriter;
use flate2::write::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use std::io::{self, Write};
use std::mem;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use zstd::stream::write::Decoder as ZstdDecoder;

/// Input is decoded in small pieces, which bounds how much output is held at a time.
const PIECE_LEN: usize = 1 << 10;
const BROTLI_BUFFER_LEN: usize = 16 << 10;
/// Clients refuse a longer chain too.
const CODING_LIMIT: usize = 5;

type Writer = Box<dyn Write + Send>;

#[derive(Clone, Copy, Debug)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

/// The codings of a body, in the order in which they were applied. Never empty.
#[derive(Clone, Debug)]
pub struct Encoding(Vec<Coding>);

impl Encoding {
    /// Parses the values of `Content-Encoding`. If one is unknown, clients take the body as it is.
    pub fn parse<'a>(values: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut codings = Vec::new();
        for name in values.flat_map(|value| value.split(',')) {
            match name.trim().to_lowercase().as_str() {
                "" | "identity" => {}
                "gzip" | "x-gzip" => codings.push(Coding::Gzip),
                "deflate" => codings.push(Coding::Deflate),
                "br" => codings.push(Coding::Brotli),
                "zstd" => codings.push(Coding::Zstd),
                _ => return None,
            }
        }
        (1..=CODING_LIMIT).contains(&codings.len()).then_some(Self(codings))
    }
}

/// A buffer that a decompressor writes to while the [`Decoder`] empties it.
#[derive(Clone, Default)]
struct SharedBuffer(Arc<Mutex<Vec<u8>>>);

impl SharedBuffer {
    fn lock(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for SharedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut buffer = self.lock();
        if buffer.len() > mcpcap::MESSAGE_LIMIT {
            return Err(io::Error::other("it expands beyond the message limit"));
        }
        buffer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `deflate` should have a zlib header. Some servers leave that out, and clients accept both.
struct EitherDeflate {
    /// The output until the first byte has come, and then the decompressor that writes to it.
    writer: Writer,
    has_begun: bool,
}

impl Write for EitherDeflate {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const ZLIB_METHOD: u8 = 8;
        if !self.has_begun
            && let Some(first) = bytes.first()
        {
            let output = mem::replace(&mut self.writer, Box::new(io::sink()));
            self.writer = if first & 0x0f == ZLIB_METHOD {
                Box::new(ZlibDecoder::new(output))
            } else {
                Box::new(DeflateDecoder::new(output))
            };
            self.has_begun = true;
        }
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

pub struct Decoder {
    input: Writer,
    output: SharedBuffer,
}

impl Decoder {
    pub fn new(encoding: &Encoding) -> io::Result<Self> {
        let output = SharedBuffer::default();
        let mut input: Writer = Box::new(output.clone());
        for coding in &encoding.0 {
            input = match coding {
                Coding::Gzip => Box::new(MultiGzDecoder::new(input)),
                Coding::Deflate => Box::new(EitherDeflate { writer: input, has_begun: false }),
                Coding::Brotli => Box::new(DecompressorWriter::new(input, BROTLI_BUFFER_LEN)),
                Coding::Zstd => Box::new(ZstdDecoder::new(input)?),
            };
        }
        Ok(Self { input, output })
    }

    /// Decodes the next bytes and passes the result to `consume`, piece by piece, until it breaks.
    pub fn push(
        &mut self,
        encoded: &[u8],
        mut consume: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> io::Result<()> {
        for piece in encoded.chunks(PIECE_LEN) {
            let result = self.input.write_all(piece).and_then(|()| self.input.flush());
            // What was decoded before an error is still worth recording.
            let decoded = mem::take(&mut *self.output.lock());
            if consume(&decoded).is_break() {
                break;
            }
            result?;
        }
        Ok(())
    }
}
