//! Which loops are worth unrolling.

use crate::analysis::{Definitions, footprint};
use crate::{Inst, Op, Region, ScalarType, Signature};

/// The most instructions that an outermost loop may unroll to.
const BUDGET: i64 = 160;
/// Unrolling an inner loop lets the outer one be vectorised and keeps small vectors in registers, so it may grow more.
const INNER_BUDGET: i64 = 500;
const MAX_TRIPS: i64 = 16;
/// From this many trips, a block kernel is faster than a call for each, and pairs than scalars for a sum of this size.
const BLOCK_TRIPS: i64 = 6;
const MIN_PAIRED_SIZE: i64 = 12;

/// Whether a pass unrolls loops of more than one trip.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::passes) enum Unroll {
    Never,
    Small,
}

pub(super) fn pays(definitions: &Definitions, trips: i64, body: &Region, is_inner: bool) -> bool {
    let has_block_kernel = |inst: &Inst| matches!(inst, Inst::Op { op: Op::Math(f), .. } if f.block_kernel().is_some());
    let is_sum = || {
        size(definitions, body, trips) >= MIN_PAIRED_SIZE
            && footprint([body]).values().all(|touches| !touches.changes() || touches.only_accumulates())
    };
    let is_better_vectorised = !is_inner && trips >= BLOCK_TRIPS && (body.any(&mut { has_block_kernel }) || is_sum());
    if trips > MAX_TRIPS || is_better_vectorised {
        return false;
    }
    trips.saturating_mul(size(definitions, body, trips)) <= if is_inner { INNER_BUDGET } else { BUDGET }
}

/// About how many instructions remain of a region once it is unrolled in full. Index arithmetic folds away, and a
/// count that is not constant is taken to be like that of the loop around it, as in a triangle.
fn size(definitions: &Definitions, region: &Region, outer_trips: i64) -> i64 {
    let size_of = |inst: &Inst| match inst {
        Inst::Op { op, .. } => i64::from(!matches!(op.signature(), Signature::Scalar([ScalarType::Int, ..], _))),
        Inst::For { count, body, .. } => {
            let trips = definitions.int(*count).unwrap_or(outer_trips).max(0);
            trips.saturating_mul(size(definitions, body, trips))
        }
        Inst::While { .. } | Inst::Kernel(_) | Inst::Pullback { .. } | Inst::Call { .. } => INNER_BUDGET,
        _ => inst.regions().map(|inner| size(definitions, inner, outer_trips)).fold(1, i64::saturating_add),
    };
    region.insts.iter().map(size_of).fold(0, i64::saturating_add)
}
