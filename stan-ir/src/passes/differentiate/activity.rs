//! Which values have a derivative that matters.

use cranelift_entity::EntitySet;

use crate::{Access, Function, Inst, Op, ScalarType, Value, Values};

/// The reals and real buffers that depend on the inputs.
pub(super) struct Activity(EntitySet<Value>);

impl Activity {
    /// `inputs` are the parameters and outputs that start out active.
    pub fn new(function: &Function, inputs: impl IntoIterator<Item = Value>) -> Self {
        // A buffer that nothing reads, such as a solver's Jacobian, needs no adjoint.
        let mut read = EntitySet::new();
        function.walk(|inst| inst.accesses(|buffer, access| _ = access == Access::Read && read.insert(buffer)));
        let can_be_active = |value: Value| {
            let ty = function.types[value];
            ty.element() == ScalarType::Real && (!ty.is_buffer() || read.contains(value))
        };
        let mut active = Self(EntitySet::new());
        active.0.extend(inputs);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            function.walk(|inst| {
                for value in active.reached_by(inst) {
                    changed |= can_be_active(value) && active.0.insert(value);
                }
            });
        }
        active
    }

    pub fn has(&self, value: Value) -> bool {
        self.0.contains(value)
    }

    pub fn any(&self, values: &[Value]) -> bool {
        values.iter().any(|&value| self.has(value))
    }

    /// What `inst` makes active, given what already is.
    fn reached_by(&self, inst: &Inst) -> Values {
        let when = |active: bool, values: &[Value]| if active { values.into() } else { Values::new() };
        match inst {
            Inst::Op { result, op, args } => {
                when((op.is_differentiable() || *op == Op::Select) && self.any(args), &[*result])
            }
            Inst::Alloc { result, fill, .. } => when(self.any(fill.as_slice()), &[*result]),
            Inst::Load { result, buffer, .. } => when(self.has(*buffer), &[*result]),
            Inst::Store { buffer, value, .. } | Inst::AddTo { buffer, value, .. } => when(self.has(*value), &[*buffer]),
            Inst::If { results, then, otherwise, .. } => {
                let positions = (0..results.len()).filter(|&k| self.any(&[then.yields[k], otherwise.yields[k]]));
                positions.map(|k| results[k]).collect()
            }
            Inst::Call { results, args, outputs, .. } => {
                when(self.any(args) || self.any(outputs), &[&results[..], outputs].concat())
            }
            Inst::Kernel(call) => when(call.kernel.pull_back.is_some() && self.any(&call.inputs), &call.outputs),
            _ => Values::new(),
        }
    }

    /// Whether the reverse sweep has anything to do for `inst`.
    pub fn involves(&self, inst: &Inst) -> bool {
        match inst {
            Inst::Store { buffer, .. } => self.has(*buffer),
            Inst::AddTo { value, buffer, .. } => self.has(*value) && self.has(*buffer),
            Inst::Call { args, outputs, .. } => self.any(args) || self.any(outputs),
            Inst::Kernel(call) => self.any(&call.outputs),
            _ => {
                self.any(inst.results())
                    || inst.regions().any(|inner| inner.insts.iter().any(|inst| self.involves(inst)))
            }
        }
    }
}
