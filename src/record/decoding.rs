//! Decompresses HTTP bodies for the capture. The traffic itself stays compressed.

use brotli_decompressor::DecompressorWriter;
use flate2::write::{MultiGzDecoder, ZlibDecoder};
use std::cell::RefCell;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::rc::Rc;
use zstd::stream::write::Decoder as ZstdDecoder;

/// Input is decoded in small pieces, which bounds how much output is held at a time.
const PIECE_LEN: usize = 1 << 10;
const BROTLI_BUFFER_LEN: usize = 16 << 10;

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

impl Encoding {
    /// Parses the value of a `Content-Encoding` header.
    pub fn from_name(name: &str) -> Option<Self> {
        match name.trim().to_lowercase().as_str() {
            "gzip" | "x-gzip" => Some(Self::Gzip),
            "deflate" => Some(Self::Deflate),
            "br" => Some(Self::Brotli),
            "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }
}

/// A buffer that a decompressor writes to while the [`Decoder`] empties it.
#[derive(Clone, Default)]
struct SharedBuffer(Rc<RefCell<Vec<u8>>>);

impl Write for SharedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut buffer = self.0.borrow_mut();
        if buffer.len() > mcpcap::MESSAGE_LIMIT {
            return Err(io::Error::other("it expands beyond the message limit"));
        }
        buffer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Decoder {
    input: Box<dyn Write>,
    output: SharedBuffer,
}

impl Decoder {
    pub fn new(encoding: Encoding) -> io::Result<Self> {
        let output = SharedBuffer::default();
        let writer = output.clone();
        let input: Box<dyn Write> = match encoding {
            Encoding::Gzip => Box::new(MultiGzDecoder::new(writer)),
            Encoding::Deflate => Box::new(ZlibDecoder::new(writer)),
            Encoding::Brotli => Box::new(DecompressorWriter::new(writer, BROTLI_BUFFER_LEN)),
            Encoding::Zstd => Box::new(ZstdDecoder::new(writer)?),
        };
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
            let decoded = self.output.0.take();
            if consume(&decoded).is_break() {
                break;
            }
            result?;
        }
        Ok(())
    }
}
