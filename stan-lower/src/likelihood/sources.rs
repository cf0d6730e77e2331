//! What a value is made from.

use std::ops::BitOr;

use stanlift_front::source::Span;

use super::{Indivisible, Obstacle};

/// What may have gone into a value.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Sources {
    pub parameters: bool,
    /// Parameters, other than through the density of one.
    pub bare_parameters: bool,
    /// Data, even if only as a size, an index or a condition.
    pub data: bool,
    /// The numbers themselves of any data but a lone `int`, which is most often a size.
    pub measurements: bool,
    /// The density of some data.
    pub likelihood: bool,
}

impl Sources {
    pub const NONE: Self =
        Self { parameters: false, bare_parameters: false, data: false, measurements: false, likelihood: false };
    pub const PRIOR: Self = Self { parameters: true, ..Self::NONE };
    pub const PARAMETER: Self = Self { bare_parameters: true, ..Self::PRIOR };
    pub const SIZE: Self = Self { data: true, ..Self::NONE };
    pub const MEASUREMENT: Self = Self { measurements: true, ..Self::SIZE };
    pub const LIKELIHOOD: Self = Self { data: true, likelihood: true, ..Self::PARAMETER };

    /// What an index or a condition with these sources passes on to the value that it chooses.
    pub fn choosing(self) -> Self {
        Self { measurements: false, ..self }
    }

    /// Refuses a term of the target, at `span`, that may tie parameters to data.
    pub fn require_prior(self, span: Span) -> Result<(), Indivisible> {
        if self.bare_parameters && self.data {
            Err(Indivisible { obstacle: Obstacle::OpaqueTerm, span })
        } else {
            Ok(())
        }
    }
}

impl BitOr for Sources {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            parameters: self.parameters | other.parameters,
            bare_parameters: self.bare_parameters | other.bare_parameters,
            data: self.data | other.data,
            measurements: self.measurements | other.measurements,
            likelihood: self.likelihood | other.likelihood,
        }
    }
}
