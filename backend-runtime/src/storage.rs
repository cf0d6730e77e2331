//! Decides where each of a function's own buffers lives.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use stanlift_ir::{Function, Inst, Region, Scalar, Type, Value};

use crate::abi::ALIGNMENT;

/// Past this many, a buffer's cells would only be spilled, at a cost in compile time.
const MAX_CELLS: usize = 256;
/// Buffers that would take a frame past this many words go on the heap, so that offsets stay small.
const MAX_FRAME: u32 = 1 << 22;
/// Buffers that are whole multiples of this many words would soon lie a multiple of 4 KB apart, where processors
/// mistake loads from one for loads of what was just stored to another.
const ALIASING_PERIOD: u32 = 128;
/// The gap, in words, left after such a buffer.
const STAGGER: u32 = 40;

/// The scalars and pairs that make up a buffer, by the index of their first element.
pub(crate) type Cells = BTreeMap<i64, Type>;

/// Where a buffer lives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// In one variable for each cell.
    Registers(Cells),
    /// This many words into the frame.
    Frame(u32),
    /// Behind this one of the level's descriptors.
    Heap(u32),
}

/// How much of its level a function uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Extent {
    pub(crate) frame_words: u32,
    pub(crate) descriptors: u32,
}

/// The storage of every buffer that a function allocates.
pub(crate) struct Layout {
    pub(crate) storage: FxHashMap<Value, Storage>,
    pub(crate) extent: Extent,
}

impl Layout {
    pub(crate) fn of(function: &Function) -> Self {
        let storage = promotable(function).into_iter().map(|(buffer, cells)| (buffer, Storage::Registers(cells)));
        let mut layout = Self { storage: storage.collect(), extent: Extent::default() };
        layout.place(function, &function.body, Extent::default());
        layout
    }

    /// Stacks a region's buffers on those that are live around it, so that sibling regions share space.
    fn place(&mut self, function: &Function, region: &Region, mut used: Extent) {
        for inst in &region.insts {
            if let Inst::Alloc { result, .. } = *inst {
                self.storage.entry(result).or_insert_with(|| used.take(function.types[result]));
            }
            inst.regions().for_each(|inner| self.place(function, inner, used));
        }
        self.extent.frame_words = self.extent.frame_words.max(used.frame_words);
        self.extent.descriptors = self.extent.descriptors.max(used.descriptors);
    }
}

impl Extent {
    fn take(&mut self, buffer: Type) -> Storage {
        let Self { frame_words, descriptors } = *self;
        match buffer.fixed_len() {
            Some(len) if len.saturating_add(frame_words) <= MAX_FRAME => {
                let words = len.next_multiple_of(ALIGNMENT as u32);
                self.frame_words += words + if words > 0 && words % ALIASING_PERIOD == 0 { STAGGER } else { 0 };
                Storage::Frame(frame_words)
            }
            _ => {
                self.descriptors += 1;
                Storage::Heap(descriptors)
            }
        }
    }
}

/// The fixed-length buffers that are only loaded and stored, at constant indices, with no two pairs overlapping.
fn promotable(function: &Function) -> FxHashMap<Value, Cells> {
    let mut constants = SecondaryMap::<Value, Option<i64>>::new();
    let mut buffers = FxHashMap::<Value, Cells>::default();
    function.walk(|inst| match *inst {
        Inst::Const { result, value: Scalar::Int(n) } => constants[result] = Some(n),
        Inst::Alloc { result, .. } if function.types[result].fixed_len().is_some_and(|len| len <= MAX_FRAME) => {
            buffers.insert(result, Cells::new());
        }
        Inst::Load { buffer, index, result: value }
        | Inst::Store { buffer, index, value }
        | Inst::AddTo { buffer, index, value } => {
            if let (Some(cells), Some(len)) = (buffers.get_mut(&buffer), function.types[buffer].fixed_len())
                && !constants[index].is_some_and(|index| add_cell(cells, index, function.types[value], len))
            {
                buffers.remove(&buffer);
            }
        }
        Inst::Len { .. } => {}
        _ => inst.accesses(|buffer, _| drop(buffers.remove(&buffer))),
    });
    buffers
}

/// Records an access, and tells whether the buffer can stay in registers. A pair absorbs the scalars that it covers.
fn add_cell(cells: &mut Cells, index: i64, ty: Type, len: u32) -> bool {
    if !(0..i64::from(len) - i64::from(ty.is_pair())).contains(&index) {
        return false;
    }
    let pair_at = |index| cells.get(&index).is_some_and(|cell| cell.is_pair());
    if ty.is_pair() {
        if pair_at(index - 1) || pair_at(index + 1) {
            return false;
        }
        cells.remove(&(index + 1));
        cells.insert(index, ty);
    } else if !pair_at(index - 1) {
        cells.entry(index).or_insert(ty);
    }
    cells.len() <= MAX_CELLS
}
