//! The stack of containers that the scanner is inside.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Array,
    Object,
}

impl Container {
    #[inline]
    pub fn closing_bracket(self) -> u8 {
        match self {
            Self::Array => b']',
            Self::Object => b'}',
        }
    }
}

/// One bit for each open container, set for an object. The first 64 need no allocation.
#[derive(Default)]
pub struct Nesting {
    depth: usize,
    /// The 64 innermost containers. The lowest bit is the innermost.
    inner: u64,
    /// The bits that were shifted out of `inner`.
    outer: Vec<bool>,
}

const TOP_BIT: u64 = 1 << (u64::BITS - 1);

impl Nesting {
    #[inline]
    pub fn push(&mut self, container: Container) {
        if self.depth >= u64::BITS as usize {
            self.outer.push(self.inner & TOP_BIT != 0);
        }
        self.inner = (self.inner << 1) | u64::from(container == Container::Object);
        self.depth += 1;
    }

    #[inline]
    pub fn innermost(&self) -> Option<Container> {
        if self.depth == 0 {
            return None;
        }
        Some(if self.inner & 1 == 1 { Container::Object } else { Container::Array })
    }

    #[inline]
    pub fn pop(&mut self) {
        self.inner >>= 1;
        if self.outer.pop() == Some(true) {
            self.inner |= TOP_BIT;
        }
        self.depth -= 1;
    }
}
