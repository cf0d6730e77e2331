//! Allocating buffers and reaching their elements.

use std::collections::BTreeMap;

use stanlift_ir::{Length, Math, Op, Scalar, TableId, Type, Value};

use super::{Sum, Translator};
use crate::abi::{ALIGNMENT, ServiceId, WORD, context, descriptor, level};
use crate::storage::{Cells, Storage};
use crate::{Frequency, Place, Target};

/// The longest buffer that is filled without a loop.
const MAX_UNROLLED_FILL: u32 = 32;
/// The longest buffer that a loop clears faster than a call does.
const MAX_INLINE_CLEAR: u32 = 96;

/// How the code reaches a buffer.
pub(super) enum Buffer<T: Target> {
    /// The variable and type of each cell, by the index of its first element.
    Registers(BTreeMap<i64, (T::Variable, Type)>),
    /// Elements that stay at `base + offset`.
    Settled { base: T::Value, offset: i32, len: T::Value },
    /// Elements that may move, and so are found anew through this descriptor.
    Growable(Place<T::Value>),
}

/// A cell of a buffer in registers, and the lane of it that is meant, if not the whole.
struct Cell<T: Target> {
    variable: T::Variable,
    ty: Type,
    lane: Option<Op>,
}

fn shifted<V>(place: Place<V>, bytes: i32) -> Place<V> {
    Place { offset: place.offset + bytes, ..place }
}

impl<T: Target> Translator<'_, T> {
    pub(super) fn open_frame(&mut self) {
        if self.layout.extent.frame_words > 0 {
            let frame = Place::field(self.target.level(), level::FRAME);
            let words = self.int(self.layout.extent.frame_words.into());
            self.frame = self.ensure_capacity(frame, words);
        }
    }

    /// Makes a descriptor's block hold `len` words, and gives its address.
    fn ensure_capacity(&mut self, record: Place<T::Value>, len: T::Value) -> T::Value {
        let capacity = self.target.load(Type::INT, shifted(record, descriptor::CAPACITY));
        // A negative length looks huge here, and the runtime refuses it.
        let is_short = self.target.above(len, capacity);
        self.when(is_short, Frequency::Rare, |this| {
            let (address, context) = (this.address(record), this.target.context());
            this.target.store(Place::field(context, context::GROWING), address);
            this.target.store(Place::field(context, context::WANTED), len);
            this.target.serve(ServiceId::GROW, Frequency::Rare);
        });
        self.target.load(Type::INT, shifted(record, descriptor::ADDRESS))
    }

    /// The address of a place that has no index.
    pub(super) fn address(&mut self, place: Place<T::Value>) -> T::Value {
        if place.offset == 0 {
            return place.base;
        }
        let offset = self.int(place.offset.into());
        self.target.op(Op::IAdd, &[place.base, offset], Type::INT)
    }

    pub(super) fn table(&mut self, result: Value, table: TableId) {
        let base = self.target.table(self.plan.table_offset(table));
        let len = self.int(self.module.tables[table].words().len() as i64);
        self.buffers.insert(result, Buffer::Settled { base, offset: 0, len });
    }

    pub(super) fn alloc(&mut self, result: Value, len: Value, fill: Option<Value>) {
        let (ty, len) = (self.function.types[result], self.value(len));
        let buffer = match self.layout.storage.remove(&result).expect("the layout covers every alloc") {
            Storage::Registers(cells) => {
                let buffer = self.registers(cells, fill);
                self.buffers.insert(result, buffer);
                return;
            }
            Storage::Frame(words) => Buffer::Settled { base: self.frame, offset: WORD * words as i32, len },
            Storage::Heap(slot) => {
                let record = Place::field(self.target.level(), level::BUFFERS + descriptor::SIZE * slot as i32);
                let base = self.ensure_capacity(record, len);
                if let Type::Buffer(_, Length::Growable) = ty {
                    self.target.store(shifted(record, descriptor::LEN), len);
                    Buffer::Growable(record)
                } else {
                    Buffer::Settled { base, offset: 0, len }
                }
            }
        };
        self.buffers.insert(result, buffer);
        if let Some(fill) = fill {
            self.fill(result, len, fill);
        }
    }

    fn registers(&mut self, cells: Cells, fill: Option<Value>) -> Buffer<T> {
        let variables = cells.into_iter().map(|(index, ty)| {
            let mut initial = match fill {
                Some(fill) => self.value(fill),
                None => self.target.constant(Scalar::from_bits(ty.element(), 0)),
            };
            if ty.is_pair() {
                initial = self.target.op(Op::Pack, &[initial, initial], ty);
            }
            let variable = self.target.variable(ty);
            self.target.set(variable, initial);
            (index, (variable, ty))
        });
        Buffer::Registers(variables.collect())
    }

    /// Fills a new buffer, and perhaps the padding after it.
    fn fill(&mut self, buffer: Value, len: T::Value, fill: Value) {
        let start = self.start(buffer);
        let fixed_len = self.function.types[buffer].fixed_len();
        let bits = self.constants[fill].map(Scalar::to_bits);
        if bits == Some(0) && fixed_len.is_none_or(|len| len > MAX_INLINE_CLEAR) {
            let address = self.address(start);
            return self.target.zero(address, len);
        }

        // A constant of any type can be stored as the real with its bits, two at a time.
        let real = match bits {
            Some(bits) => Some(self.target.constant(Scalar::Real(f64::from_bits(bits)))),
            None => (self.function.types[fill] == Type::REAL).then(|| self.value(fill)),
        };
        let (value, width) = match real {
            Some(real) => (self.target.op(Op::Pack, &[real, real], Type::REAL2), 2),
            None => (self.value(fill), 1),
        };
        let store_words = |this: &mut Self, index, words: u32| {
            for word in (0..words as i32).step_by(width) {
                this.target.store(shifted(Place { index, ..start }, WORD * word), value);
            }
        };
        let zero = self.int(0);
        let store_all = |this: &mut Self| {
            this.repeat(zero, len, ALIGNMENT as i64, |this, index| store_words(this, Some(index), ALIGNMENT as u32));
        };
        match fixed_len {
            Some(len @ ..=MAX_UNROLLED_FILL) => store_words(self, None, len),
            Some(_) => store_all(self),
            None => {
                let any = self.target.above(len, zero);
                self.when(any, Frequency::Usual, store_all);
            }
        }
    }

    pub(super) fn descriptor(&self, buffer: Value) -> Place<T::Value> {
        match self.buffers[&buffer] {
            Buffer::Growable(record) => record,
            _ => unreachable!("verified IR grows only growable buffers"),
        }
    }

    pub(super) fn reserve(&mut self, buffer: Value, len: T::Value) {
        let (record, old_len) = (self.descriptor(buffer), self.len(buffer));
        let is_longer = self.target.op(Op::ILt, &[old_len, len], Type::BOOL);
        self.when(is_longer, Frequency::Usual, |this| {
            let base = this.ensure_capacity(record, len);
            this.target.store(shifted(record, descriptor::LEN), len);
            let zero = this.int(0);
            this.repeat(old_len, len, 1, |this, index| {
                this.target.store(Place { base, index: Some(index), offset: 0 }, zero);
            });
        });
    }

    pub(super) fn len(&mut self, buffer: Value) -> T::Value {
        match (self.function.types[buffer].fixed_len(), &self.buffers[&buffer]) {
            (Some(len), _) => self.int(len.into()),
            (None, &Buffer::Settled { len, .. }) => len,
            (None, _) => self.target.load(Type::INT, shifted(self.descriptor(buffer), descriptor::LEN)),
        }
    }

    /// The first element of a buffer in memory.
    pub(super) fn start(&mut self, buffer: Value) -> Place<T::Value> {
        match self.buffers[&buffer] {
            Buffer::Settled { base, offset, .. } => Place::field(base, offset),
            Buffer::Growable(record) => {
                Place::field(self.target.load(Type::INT, shifted(record, descriptor::ADDRESS)), 0)
            }
            Buffer::Registers(_) => unreachable!("a buffer whose address is needed stays in memory"),
        }
    }

    fn element(&mut self, buffer: Value, index: Value) -> Place<T::Value> {
        const MAX_CONSTANT_INDEX: i64 = 1 << 26;
        let start = self.start(buffer);
        let Sum { variable, constant } = self.sum(index);
        let foldable = if variable.is_some() { T::FOLDABLE } else { 0..=MAX_CONSTANT_INDEX };
        if foldable.contains(&constant) {
            shifted(Place { index: variable.map(|variable| self.value(variable)), ..start }, WORD * constant as i32)
        } else {
            Place { index: Some(self.value(index)), ..start }
        }
    }

    /// The cell that holds a value of type `ty` at `index`, if the buffer is in registers.
    fn cell(&self, buffer: Value, index: Value, ty: Type) -> Option<Cell<T>> {
        let Buffer::Registers(cells) = &self.buffers[&buffer] else { return None };
        let index = self.sum(index).constant;
        let (&first, &(variable, cell_type)) = cells.range(..=index).next_back()?;
        let lane = (cell_type != ty).then_some(if first == index { Op::First } else { Op::Second });
        Some(Cell { variable, ty: cell_type, lane })
    }

    pub(super) fn load(&mut self, buffer: Value, index: Value, ty: Type) -> T::Value {
        let Some(cell) = self.cell(buffer, index, ty) else {
            let place = self.element(buffer, index);
            return self.target.load(ty, place);
        };
        let whole = self.target.get(cell.variable);
        cell.lane.map_or(whole, |lane| self.target.op(lane, &[whole], ty))
    }

    pub(super) fn store(&mut self, buffer: Value, index: Value, ty: Type, mut value: T::Value) {
        let Some(cell) = self.cell(buffer, index, ty) else {
            let place = self.element(buffer, index);
            return self.target.store(place, value);
        };
        if let Some(written) = cell.lane {
            let whole = self.target.get(cell.variable);
            let lanes = [Op::First, Op::Second]
                .map(|lane| if lane == written { value } else { self.target.op(lane, &[whole], ty) });
            value = self.target.op(Op::Pack, &lanes, cell.ty);
        }
        self.target.set(cell.variable, value);
    }

    pub(super) fn map(&mut self, function: Math, len: Value, inputs: &[Value], output: Value) {
        let sources: Vec<_> = inputs.iter().map(|&input| self.start(input)).collect();
        let destination = self.start(output);
        if function.block_kernel().is_some() {
            let first = self.address(sources[0]);
            let second = sources.get(1).map_or(first, |&source| self.address(source));
            let output = self.address(destination);
            return self.target.map_block(function, [first, second], output, self.value(len));
        }
        self.count_to(len, None, |this, index| {
            let at_index = |start| Place { index: Some(index), ..start };
            let args: Vec<_> = sources.iter().map(|&source| this.target.load(Type::REAL, at_index(source))).collect();
            let result = this.target.op(Op::Math(function), &args, Type::REAL);
            this.target.store(at_index(destination), result);
        });
    }
}
