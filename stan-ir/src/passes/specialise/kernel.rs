//! Kernels that need not run: those of data alone, and those that have run on the same inputs already.

use rustc_hash::FxHashMap;
use stanlift_kernels::{Arguments, Threads};

use super::memory::{Memory, Tile};
use crate::passes::Rewriter;
use crate::{Inst, KernelCall, ScalarType, Values};

/// The outputs of the calls so far, by the kernel's name, its ints and its inputs.
#[derive(Default)]
pub(super) struct Calls(FxHashMap<(&'static str, Values, Values), Values>);

/// Runs a call whose buffers are all tracked, if its operands are data. One that fails is left to fail at run time.
pub(super) fn evaluate(r: &Rewriter, memory: &mut Memory, call: &KernelCall) -> Option<()> {
    let ints: Vec<i64> = call.ints.iter().map(|&int| r.b.as_int(r.get(int))).collect::<Option<_>>()?;
    let inputs: Vec<Vec<f64>> = call.inputs.iter().map(|&input| memory.reals(input)).collect::<Option<_>>()?;
    let mut outputs: Vec<Vec<f64>> =
        call.outputs.iter().map(|&it| Some(vec![0.0; memory.len(it)?])).collect::<Option<_>>()?;
    let arguments = Arguments {
        ints: &ints,
        inputs: &inputs.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        outputs: &mut outputs.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>(),
        callback: None,
        threads: Threads::ONE,
    };
    (call.kernel.run)(arguments).ok()?;
    for (&buffer, values) in call.outputs.iter().zip(outputs) {
        let (len, term) = (values.len(), memory.planner.terms.reals(values));
        memory.track(buffer, ScalarType::Real, len, Tile::Term(term));
    }
    Some(())
}

impl Calls {
    /// Builds a call whose buffers are all tracked, unless it repeats an earlier one.
    pub fn build(&mut self, r: &Rewriter, memory: &mut Memory, call: &KernelCall) -> Option<()> {
        let lens: Vec<usize> = call.outputs.iter().map(|&output| memory.len(output)).collect::<Option<_>>()?;
        let (b, ints, inputs): (_, _, Values) =
            (&r.b, r.all(&call.ints), call.inputs.iter().map(|&it| memory.freeze(it)).collect());
        let outputs = self.0.entry((call.kernel.name, ints.clone(), inputs.clone())).or_insert_with(|| {
            let outputs: Values =
                lens.iter().map(|&len| b.alloc(ScalarType::Real, b.constant(len as i64), None)).collect();
            b.push(Inst::Kernel(Box::new(KernelCall { ints, inputs, outputs: outputs.clone(), ..*call })));
            outputs
        });
        for ((&buffer, &resident), len) in call.outputs.iter().zip(&*outputs).zip(lens) {
            memory.track(buffer, ScalarType::Real, len, Tile::Resident(resident));
            memory.freeze(buffer);
        }
        Some(())
    }
}
