//! A run's buffers. They live and die in the order of a stack, and every access is checked.

use std::borrow::Cow;

use stanlift_ir::{Environment, Stop, try_collect};

use crate::error::{Malformed, Outcome, fail};
use crate::tape::Node;

/// What an element holds until it is written: NaN as a real, and far outside any buffer as an index.
pub(crate) const UNWRITTEN: u64 = 0x7ff8_dead_dead_dead;

/// A freed buffer keeps its storage for the next one, unless it has room for more elements than this.
const KEPT_CAPACITY: usize = 1 << 12;

/// What a register or an element holds: a scalar's bits or a buffer's place, and for a real, its node on the tape.
#[derive(Clone, Copy, Default)]
pub(crate) struct Word {
    pub bits: u64,
    pub node: Node,
}

impl Word {
    #[inline]
    pub fn constant(bits: u64) -> Self {
        Self { bits, node: Node::CONSTANT }
    }

    #[inline]
    pub fn real(self) -> f64 {
        f64::from_bits(self.bits)
    }

    #[inline]
    pub fn int(self) -> i64 {
        self.bits.cast_signed()
    }
}

#[derive(Default)]
pub(crate) struct Buffer<'r> {
    /// Borrowed for a table or the input, which are never written.
    bits: Cow<'r, [u64]>,
    /// The elements' nodes; those past its end are constants.
    pub nodes: Vec<Node>,
}

impl Buffer<'_> {
    pub fn try_clone(&self) -> Outcome<Self> {
        let bits = match self.bits {
            Cow::Borrowed(bits) => Cow::Borrowed(bits),
            Cow::Owned(ref bits) => Cow::Owned(try_collect(bits.iter().copied())?),
        };
        Ok(Self { bits, nodes: try_collect(self.nodes.iter().copied())? })
    }

    /// The words that a clone takes.
    pub fn size(&self) -> usize {
        self.nodes.len() / 2 + if let Cow::Owned(bits) = &self.bits { bits.len() } else { 0 }
    }

    pub fn len(&self) -> usize {
        self.bits.len()
    }

    pub fn reals(&self) -> &[f64] {
        bytemuck::cast_slice(&self.bits)
    }

    pub fn reals_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(self.bits.to_mut())
    }

    /// Whether any element is on the tape.
    pub fn is_active(&self) -> bool {
        self.nodes.iter().any(|node| node.is_active())
    }

    #[inline]
    fn position(&self, index: i64) -> Outcome<usize> {
        let len = self.len();
        if index.cast_unsigned() < len as u64 { Ok(index as usize) } else { fail(Malformed::OutOfRange { index, len }) }
    }

    #[inline]
    pub fn load(&self, index: i64) -> Outcome<Word> {
        let position = self.position(index)?;
        let node = if position < self.nodes.len() { self.nodes[position] } else { Node::CONSTANT };
        Ok(Word { bits: self.bits[position], node })
    }

    #[inline]
    pub fn store(&mut self, index: i64, word: Word) -> Outcome {
        let position = self.position(index)?;
        self.bits.to_mut()[position] = word.bits;
        if position < self.nodes.len() {
            self.nodes[position] = word.node;
        } else if word.node.is_active() {
            self.cover(Node::CONSTANT)?;
            self.nodes[position] = word.node;
        }
        Ok(())
    }

    /// Gives `node` to each element that has none.
    #[inline(never)]
    fn cover(&mut self, node: Node) -> Outcome {
        self.nodes.try_reserve(self.len() - self.nodes.len())?;
        self.nodes.resize(self.len(), node);
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Memory<'r> {
    /// The live buffers, then freed ones whose storage can be used again.
    buffers: Vec<Buffer<'r>>,
    live: usize,
    /// How many elements the live buffers own.
    elements: u64,
}

impl<'r> Memory<'r> {
    #[inline]
    pub fn get(&self, place: Word) -> &Buffer<'r> {
        &self.buffers[place.bits as usize]
    }

    #[inline]
    pub fn get_mut(&mut self, place: Word) -> &mut Buffer<'r> {
        &mut self.buffers[place.bits as usize]
    }

    pub fn live(&self) -> usize {
        self.live
    }

    fn push(&mut self) -> Word {
        if self.live == self.buffers.len() {
            self.buffers.push(Buffer::default());
        }
        self.live += 1;
        Word::constant(self.live as u64 - 1)
    }

    /// Adds a read-only buffer.
    pub fn borrow(&mut self, bits: &'r [u64]) -> Word {
        let place = self.push();
        self.get_mut(place).bits = Cow::Borrowed(bits);
        place
    }

    pub fn alloc(&mut self, len: i64, fill: Word) -> Outcome<Word> {
        if len < 0 {
            return fail(Malformed::NegativeLength(len));
        }
        let place = self.push();
        self.lengthen(place, len, fill.bits)?;
        if fill.node.is_active() {
            self.get_mut(place).cover(fill.node)?;
        }
        Ok(place)
    }

    /// Adds a buffer that starts as a copy of `reals`.
    pub fn copy(&mut self, reals: &[f64]) -> Outcome<Word> {
        let place = self.alloc(reals.len() as i64, Word::default())?;
        self.get_mut(place).reals_mut().copy_from_slice(reals);
        Ok(place)
    }

    /// Gives a buffer at least `len` elements.
    pub fn lengthen(&mut self, place: Word, len: i64, fill: u64) -> Outcome {
        let bits = self.buffers[place.bits as usize].bits.to_mut();
        if len > bits.len() as i64 {
            let added = len.cast_unsigned() - bits.len() as u64;
            if self.elements + added > Environment::MAX_ELEMENTS || bits.try_reserve(added as usize).is_err() {
                return fail(Stop::OutOfMemory);
            }
            self.elements += added;
            bits.resize(len as usize, fill);
        }
        Ok(())
    }

    /// Frees all but the first `live` buffers.
    pub fn truncate(&mut self, live: usize) {
        for buffer in &mut self.buffers[live..self.live] {
            if let Cow::Owned(bits) = &mut buffer.bits {
                self.elements -= bits.len() as u64;
                if bits.capacity() <= KEPT_CAPACITY {
                    bits.clear();
                    buffer.nodes.clear();
                    continue;
                }
            }
            *buffer = Buffer::default();
        }
        self.live = live;
    }
}
