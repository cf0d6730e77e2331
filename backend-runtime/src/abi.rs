//! How generated code and the runtime talk to each other. Offsets are in bytes.
//!
//! Every compiled function has the signature `fn(context, level) -> Status`. The [`context`] is one record for the
//! whole instance, and carries the arguments and results. There is a [`level`] for each depth of call, made when first
//! reached and then kept, with the memory of whichever function runs at that depth. So nothing is freed on return, a
//! failure needs no clean-up, and a run allocates only if it needs more than every run before it.

use stanlift_ir::{Scalar, Severity, Stop};

/// A position in the memory that generated code sees.
pub type Address = usize;

/// The size of every element and field.
pub const WORD: i32 = 8;

/// Buffers in memory start at, and are padded to, a multiple of this many words.
pub const ALIGNMENT: usize = 4;

/// The bits of a scalar as a lane of a pair, where a bool is all zeros or all ones.
pub fn lane_bits(lane: Scalar) -> u64 {
    if lane == Scalar::Bool(true) { u64::MAX } else { lane.to_bits() }
}

/// The fields of the context.
pub mod context {
    /// For the backend's own use: the way back to its [`Host`](crate::Host).
    pub const HOST: i32 = 0;
    /// For the backend's own use: the lowest stack pointer at which a function may start.
    pub const STACK_LIMIT: i32 = 8;
    /// For the backend's own use: a [`Status`](super::Status) that cannot be returned in a register.
    pub const STATUS: i32 = 16;
    /// A native pointer to the run's cancellation flag.
    pub const CANCELLED: i32 = 24;
    /// For code that cannot follow that pointer: the polls to skip before it asks again. Each run starts it at zero.
    pub const COUNTDOWN: i32 = 32;
    /// The descriptor that is to grow.
    pub(crate) const GROWING: i32 = 40;
    /// The capacity that it needs.
    pub(crate) const WANTED: i32 = 48;
    /// The address of each table. The operands follow.
    pub(crate) const TABLES: i32 = 64;
    /// The size of an operand of a call or service: a scalar, a pair, or a buffer's address and length. A growable
    /// output of a function is the address of its descriptor.
    pub(crate) const OPERAND: i32 = 16;
}

/// The fields of a level.
pub mod level {
    use super::descriptor::SIZE;

    /// The next deeper level, or zero.
    pub(crate) const NEXT: i32 = 0;
    /// How many calls deep it is.
    pub(crate) const DEPTH: i32 = 8;
    /// The descriptor of the frame, which holds the fixed-length buffers.
    pub(crate) const FRAME: i32 = 16;
    /// The descriptor of the copies of arguments that lie out of the code's reach.
    pub(crate) const STAGING: i32 = FRAME + SIZE;
    /// The descriptor of the entry point's growable output, which the runtime supplies.
    pub(crate) const SUPPLIED: i32 = STAGING + SIZE;
    /// The descriptors of the buffers on the heap.
    pub(crate) const BUFFERS: i32 = SUPPLIED + SIZE;
}

/// The fields of a descriptor, which owns a block of the heap.
pub(crate) mod descriptor {
    pub(crate) const ADDRESS: i32 = 0;
    /// How many elements to keep when the block is replaced.
    pub(crate) const LEN: i32 = 8;
    pub(crate) const CAPACITY: i32 = 16;
    pub(crate) const SIZE: i32 = 24;
}

/// The number by which generated code asks [`serve`](crate::serve) for something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct ServiceId(pub u32);

impl ServiceId {
    /// Fails if the run is cancelled.
    pub const POLL: Self = Self(0);
    pub(crate) const GROW: Self = Self(1);
    pub(crate) const DEEPEN: Self = Self(2);
}

/// How a function or service ended: zero for success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub u32);

impl Status {
    /// Success.
    pub const OK: Self = Self(0);

    const STOPS: [Stop; 6] = [
        Stop::Failed(Severity::Reject),
        Stop::Failed(Severity::Fatal),
        Stop::TooDeep,
        Stop::OutOfMemory,
        Stop::Cancelled,
        Stop::Malformed,
    ];

    #[inline]
    pub(crate) fn into_result(self) -> Result<(), Stop> {
        self.0.checked_sub(1).map_or(Ok(()), |position| Err(Self::STOPS[position as usize]))
    }
}

impl From<Stop> for Status {
    fn from(stop: Stop) -> Self {
        Self(Self::STOPS.iter().take_while(|&&other| other != stop).count() as u32 + 1)
    }
}
