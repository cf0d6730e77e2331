//! Removes values that nothing uses and writes that nothing reads.

use cranelift_entity::{EntitySet, PrimaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use stanlift_kernels::linalg::is_product;

use crate::analysis::footprint;
use crate::{Access, Function, Inst, Region, Type, Value};

/// A dead load in a loop keeps its buffer alive for one more round.
const MAX_ROUNDS: usize = 4;

pub(super) fn sweep(mut function: Function) -> Function {
    for _ in 0..MAX_ROUNDS {
        let mut sweep = Sweep {
            types: &function.types,
            used: EntitySet::new(),
            read_later: EntitySet::new(),
            freed_a_buffer: false,
        };
        function.outputs.iter().for_each(|&output| _ = sweep.read_later.insert(output));
        sweep.region(&mut function.body);
        if !sweep.freed_a_buffer {
            break;
        }
    }
    function
}

/// The state of a walk from the last instruction to the first.
struct Sweep<'f> {
    types: &'f PrimaryMap<Value, Type>,
    used: EntitySet<Value>,
    read_later: EntitySet<Value>,
    freed_a_buffer: bool,
}

impl Sweep<'_> {
    fn region(&mut self, region: &mut Region) {
        region.yields.iter().for_each(|&value| _ = self.used.insert(value));
        // For each buffer, the indices that a later instruction of this region stores to before any reads it.
        let mut overwritten = FxHashMap::<Value, FxHashSet<Value>>::default();
        region.insts.reverse();
        region.insts.retain_mut(|inst| {
            if let Inst::Store { buffer, index, value } = *inst
                && !self.types[value].is_pair()
                && !overwritten.entry(buffer).or_default().insert(index)
            {
                return false;
            }
            if !self.is_live(inst) {
                return false;
            }
            inst.operands(|operand| _ = self.used.insert(operand));
            inst.accesses(|buffer, access| {
                if access == Access::Read {
                    self.read_later.insert(buffer);
                    overwritten.remove(&buffer);
                }
            });
            if inst.regions().next().is_some() {
                overwritten.clear();
            }
            true
        });
        region.insts.reverse();
    }

    fn is_live(&mut self, inst: &mut Inst) -> bool {
        match inst {
            Inst::For { body, .. } => {
                self.repeated(body);
                !body.insts.is_empty()
            }
            Inst::While { body } => {
                self.repeated(body);
                true
            }
            Inst::If { results, then, otherwise, .. } => {
                for arm in [&mut *then, &mut *otherwise] {
                    let mut wanted = results.iter().map(|&result| self.used.contains(result));
                    arm.yields.retain(|_| wanted.next() == Some(true));
                    self.region(arm);
                }
                results.retain(|result| self.used.contains(*result));
                !(results.is_empty() && then.insts.is_empty() && otherwise.insts.is_empty())
            }
            Inst::Reserve { buffer, .. } => self.used.contains(*buffer) || self.read_later.contains(*buffer),
            Inst::Kernel(call) if !is_product(call.kernel) => true,
            Inst::Call { .. } | Inst::Draw { .. } | Inst::Check { .. } | Inst::Write(_) | Inst::Print => true,
            _ => {
                let mut live = inst.results().iter().any(|&result| self.used.contains(result));
                inst.accesses(|buffer, access| live |= access != Access::Read && self.read_later.contains(buffer));
                live
            }
        }
    }

    fn repeated(&mut self, body: &mut Region) {
        let reads = |body: &Region| footprint([body]).into_iter().filter(|(_, touches)| touches.reads);
        let before = reads(body).map(|(buffer, _)| self.read_later.insert(buffer)).count();
        self.region(body);
        self.freed_a_buffer |= reads(body).count() < before;
    }
}
