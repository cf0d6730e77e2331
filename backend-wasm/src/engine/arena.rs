//! Hands out the addresses of a 32-bit memory.

use std::collections::BTreeMap;

use stanlift_runtime::abi::{ALIGNMENT, Address, WORD};

use crate::LOWEST_ADDRESS;

/// A first-fit allocator. Its maps go from the start of a range of addresses to its end.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Arena {
    blocks: BTreeMap<Address, Address>,
    /// No two touch.
    holes: BTreeMap<Address, Address>,
}

impl Default for Arena {
    fn default() -> Self {
        Self { blocks: BTreeMap::new(), holes: BTreeMap::from([(LOWEST_ADDRESS, u32::MAX as Address)]) }
    }
}

impl Arena {
    /// The start and end of a new block.
    pub(super) fn allocate(&mut self, words: usize) -> Option<(Address, Address)> {
        let bytes = words.max(1).checked_next_multiple_of(ALIGNMENT)?.checked_mul(WORD as usize)?;
        let (&start, &hole_end) = self.holes.iter().find(|&(start, end)| end - start >= bytes)?;
        let end = start + bytes;
        self.holes.remove(&start);
        if end < hole_end {
            self.holes.insert(end, hole_end);
        }
        self.blocks.insert(start, end);
        Some((start, end))
    }

    pub(super) fn free(&mut self, start: Address) {
        let end = self.blocks.remove(&start).expect("only blocks are freed");
        let end = self.holes.remove(&end).unwrap_or(end);
        match self.holes.range_mut(..start).next_back() {
            Some((_, previous_end)) if *previous_end == start => *previous_end = end,
            _ => drop(self.holes.insert(start, end)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_blocks_merge_and_are_reused() {
        let mut arena = Arena::default();
        let [a, b, c, d] = [4, 0, 5, 4].map(|words| arena.allocate(words).unwrap().0);
        assert_eq!([a, b, c, d], [0, 32, 64, 128].map(|offset| LOWEST_ADDRESS + offset));
        [a, c, b].into_iter().for_each(|block| arena.free(block));
        assert_eq!(arena.allocate(16), Some((a, d)));
        assert_eq!(arena.allocate(1 << 29), None);
        [d, a].into_iter().for_each(|block| arena.free(block));
        assert_eq!(arena, Arena::default());
    }
}
