//! The memory that generated code sees, as the runtime reaches it.

use std::alloc::{self, Layout};
use std::ptr;

use rustc_hash::FxHashMap;

use crate::abi::{ALIGNMENT, Address, WORD};

/// A way from generated code's addresses to pointers.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    base: usize,
}

impl Memory {
    /// The memory of code that shares the runtime's address space: native code, or wasm beside a wasm compiler.
    pub const SHARED: Self = Self { base: 0 };

    /// A memory whose address zero is at `base`.
    pub fn starting_at(base: *mut u8) -> Self {
        Self { base: base.expose_provenance() }
    }

    /// The address of what `pointer` points to, which means something only if that is in this memory.
    #[inline]
    pub fn address_of<T>(self, pointer: *const T) -> Address {
        pointer.expose_provenance().wrapping_sub(self.base)
    }

    #[inline]
    fn pointer<T>(self, address: Address) -> *mut T {
        ptr::with_exposed_provenance_mut(self.base + address)
    }

    /// Reads a word.
    ///
    /// # Safety
    /// `record` must be live and have a field at `offset`.
    #[inline]
    pub unsafe fn read(self, record: Address, offset: i32) -> u64 {
        // SAFETY: the caller vouches for the field.
        unsafe { self.pointer::<u64>(record + offset as usize).read() }
    }

    /// Writes a word.
    ///
    /// # Safety
    /// `record` must be live and have a field at `offset`.
    #[inline]
    pub unsafe fn write(self, record: Address, offset: i32, word: u64) {
        // SAFETY: the caller vouches for the field.
        unsafe { self.pointer::<u64>(record + offset as usize).write(word) }
    }

    /// The words of a buffer, to read. An empty one may have any address.
    ///
    /// # Safety
    /// They must be live, and unchanged for as long as the slice is used.
    #[inline]
    pub unsafe fn slice<'a>(self, address: Address, len: usize) -> &'a [f64] {
        // SAFETY: the caller vouches for the words, and any bits are a real.
        if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.pointer(address), len) } }
    }

    /// The words of a buffer, to write. An empty one may have any address.
    ///
    /// # Safety
    /// They must be live, and reached in no other way for as long as the slice is used.
    #[inline]
    pub unsafe fn slice_mut<'a>(self, address: Address, len: usize) -> &'a mut [f64] {
        // SAFETY: the caller vouches for the words, and any bits are a real.
        if len == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(self.pointer(address), len) } }
    }
}

/// Blocks of [`Memory::SHARED`], from the global allocator. Dropping it frees them.
#[derive(Debug, Default)]
pub(crate) struct Heap {
    blocks: FxHashMap<Address, Block>,
}

#[derive(Debug)]
struct Block {
    start: Address,
    layout: Layout,
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block came from the global allocator with this layout.
        unsafe { alloc::dealloc(Memory::SHARED.pointer(self.start), self.layout) }
    }
}

impl Heap {
    /// An aligned block of zeros, unless the system has no room.
    pub fn allocate(&mut self, words: usize) -> Option<Address> {
        // Aligning by hand lets the allocator hand over fresh pages without touching them.
        let layout = Layout::array::<u64>(words + ALIGNMENT).ok()?;
        // SAFETY: the layout is not empty.
        let start = ptr::NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?.expose_provenance().get();
        let address = start.next_multiple_of(ALIGNMENT * WORD as usize);
        self.blocks.insert(address, Block { start, layout });
        Some(address)
    }

    /// Frees the block at `address`.
    pub fn free(&mut self, address: Address) {
        self.blocks.remove(&address);
    }
}
