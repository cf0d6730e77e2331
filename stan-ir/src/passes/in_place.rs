//! Lets a matrix product read a factor where it lies in a longer buffer, instead of from a copy.
//!
//! Its pullback then adds straight to that buffer's adjoints, and a loop need not save the factor on every trip. The
//! copy is dead code unless something else reads it.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use stanlift_kernels::linalg::{MATMUL, MATMUL_WITHIN};

use super::specialise::is_thin_product;
use super::{Rewriter, dead_code};
use crate::analysis::{Definitions, Linear};
use crate::{Access, Function, Inst, Int, KernelCall, Module, ModuleBuilder, Optimise, Region, Staged, Value};

/// A factor of no more elements than this costs little to copy, and the specialiser may want to see it.
const SMALL: u32 = 256;

pub(super) fn run(module: Module) -> Module {
    let entry = module.entry();
    let is_large = |&factor: &Value| entry.types[factor].fixed_len().is_some_and(|len| len > SMALL);
    let is_product =
        |inst: &Inst| matches!(inst, Inst::Kernel(it) if it.kernel == &MATMUL && it.inputs.iter().any(is_large));
    if !entry.body.any(&mut { is_product }) {
        return module;
    }
    let source = &entry.clone();
    let module = ModuleBuilder::new(module);
    let r = &Rewriter::new(&module, source, Optimise::KeepDerivatives);
    let (definitions, writers) = (Definitions::new(source), Writers::of_each(source));
    Redirector { r, definitions, writers, copies: SecondaryMap::new() }.region(&source.body, None);
    module.define_function(Module::ENTRY, dead_code::sweep(r.finish()));
    module.finish()
}

/// One of the loops that make a copy.
#[derive(Clone, Copy)]
struct Axis {
    count: i64,
    /// How far a trip moves in the copy.
    to: i64,
    /// How far it moves in the original.
    from: i64,
}

/// The part of a buffer that a nest of loops copies.
#[derive(Clone)]
struct Window {
    original: Value,
    start: Linear,
    /// From the innermost.
    axes: Vec<Axis>,
}

impl Window {
    /// The buffer whose first elements `nest` overwrites with loaded ones, and where those come from.
    fn copied_by(definitions: &Definitions, nest: &Inst) -> Option<(Value, Self)> {
        let (mut last, mut loops, mut inside) = (nest, Vec::new(), FxHashSet::default());
        while let Inst::For { index, count, body, .. } = last {
            loops.push((*index, definitions.int(*count).filter(|&count| count > 0)?));
            inside.extend(body.insts.iter().flat_map(Inst::results));
            last = body.insts.last()?;
        }
        let &Inst::Store { buffer, index: to, value } = last else { return None };
        let &Inst::Load { buffer: original, index: from, .. } = definitions.inst(value)? else { return None };
        let (mut to, mut start) = (Linear::of(definitions, to, &inside)?, Linear::of(definitions, from, &inside)?);
        let axis = |(index, count)| Axis { count, to: to.take(index), from: start.take(index) };
        let axes: Vec<Axis> = loops.into_iter().rev().map(axis).collect();
        axes.iter().try_fold(1, |covered, axis| axis.count.checked_mul(covered).filter(|_| axis.to == covered))?;
        (to == Linear::default()).then_some((buffer, Self { original, start, axes }))
    }

    fn len(&self) -> i64 {
        self.axes.iter().map(|axis| axis.count).product()
    }

    /// Whether it holds the transpose of the copy, a matrix of so many `rows`. `None` if it holds neither that nor it.
    fn is_transposed(&self, rows: Option<i64>) -> Option<bool> {
        match self.axes[..] {
            _ if self.axes.iter().all(|axis| axis.from == axis.to) => Some(false),
            [down, across] if Some(down.count) == rows && (down.from, across.from) == (across.count, 1) => Some(true),
            _ => None,
        }
    }
}

struct Redirector<'a> {
    r: &'a Rewriter<'a>,
    definitions: Definitions<'a>,
    writers: SecondaryMap<Value, Writers>,
    /// The large buffers that are by now, and for good, copies of windows that no longer change.
    copies: SecondaryMap<Value, Option<Window>>,
}

/// The instructions that change a buffer.
#[derive(Clone, Copy, Default)]
struct Writers {
    count: u32,
    /// The position in the function's body of the instruction that holds the last of them.
    last: usize,
}

impl Writers {
    fn of_each(function: &Function) -> SecondaryMap<Value, Self> {
        let mut writers = SecondaryMap::<Value, Self>::new();
        for (last, outermost) in function.body.insts.iter().enumerate() {
            let mut note = |inst: &Inst| {
                inst.accesses(|buffer, access| {
                    if access != Access::Read {
                        writers[buffer] = Self { count: writers[buffer].count + 1, last };
                    }
                });
            };
            note(outermost);
            outermost.regions().for_each(|region| region.walk(&mut note));
        }
        writers
    }
}

impl Redirector<'_> {
    /// `within` is the position in the function's body of the instruction that holds the region, if any does.
    fn region(&mut self, region: &Region, within: Option<usize>) {
        let mut own = FxHashSet::default();
        for (position, inst) in region.insts.iter().enumerate() {
            match inst {
                Inst::Kernel(call) if call.kernel == &MATMUL && self.redirect(call).is_some() => {}
                _ => self.r.copy_with(inst, |inner| self.region(inner, within.or(Some(position)))),
            }
            if let Inst::Alloc { result, .. } = *inst {
                own.insert(result);
            } else if let Some((copy, window)) = Window::copied_by(&self.definitions, inst)
                && own.contains(&copy)
                && self.writers[copy].count == 1
                && self.r.source.types[copy].fixed_len().is_some_and(|len| len > SMALL && window.len() == len.into())
                && self.is_settled(window.original, within)
            {
                self.copies[copy] = Some(window);
            }
        }
    }

    /// Outside loops and branches only the input counts, since the specialiser sees through copies of anything else.
    fn is_settled(&self, buffer: Value, within: Option<usize>) -> bool {
        let Writers { count, last } = self.writers[buffer];
        self.r.source.params.contains(&buffer) || within.is_some_and(|position| count > 0 && last < position)
    }

    fn redirect(&self, call: &KernelCall) -> Option<()> {
        let (r, b) = (self.r, &self.r.b);
        let (mut ints, mut inputs) = (r.all(&call.ints), call.inputs.clone());
        let sizes = [0, 1, 2].map(|position| b.as_int(ints[position]));
        if is_thin_product(sizes.map(|size| size.and_then(|size| size.try_into().ok()).unwrap_or(usize::MAX))) {
            return None;
        }
        // One buffer for both factors would need a second adjoint of its own size, so the larger has first choice.
        let [left, right] = [0, 1].map(|side| r.source.types[inputs[side]].fixed_len());
        let mut places = [[b.int(0); 2]; 2];
        for side in if left > right { [0, 1] } else { [1, 0] } {
            if let Some(window) = self.copies[inputs[side]].as_ref().filter(|window| !inputs.contains(&window.original))
                && let Some(is_transposed) = window.is_transposed(sizes[side])
            {
                let terms = window.start.terms.iter().map(|&(value, step)| Int::wrap(b, r.get(value)) * step);
                let start = terms.fold(b.int(window.start.offset), |sum, term| sum + term);
                (inputs[side], places[side]) = (window.original, [start, b.int(is_transposed.into())]);
            }
        }
        ints.extend(places.into_iter().flatten().map(Staged::value));
        (inputs != call.inputs).then(|| {
            let (inputs, outputs) = (r.all(&inputs), r.all(&call.outputs));
            b.push(Inst::Kernel(Box::new(KernelCall { kernel: &MATMUL_WITHIN, ints, inputs, outputs, ..*call })));
        })
    }
}
