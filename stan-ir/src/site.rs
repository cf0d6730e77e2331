//! Sites: the named parts of a model that [handlers](crate::handlers) act on.

use std::ops::Range;

use crate::{Builder, Inst, MessageId, Module, Region, Scope, Value, Values};

/// A named piece of a model. It means its `body`; the rest is there for handlers.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    /// What handlers call it. A variable shares its name with the statements about it.
    pub name: String,
    /// Where its value comes from.
    pub role: Role,
    /// What it is, and so what its regions do.
    pub form: Form,
    /// What either region yields: the score of a statement or an observation.
    pub results: Values,
    /// What it does unless a handler chooses otherwise.
    pub body: Region,
    /// What a handler may run instead.
    pub otherwise: Region,
    /// Its place, and for an observation that cannot be drawn into its variable, the reason. It has no holes.
    pub note: MessageId,
}

/// Where the value of a site comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is to be inferred.
    Latent,
    /// A handler has given it, and its score still belongs to the prior.
    Substituted,
    /// A handler has given it, as an observation.
    Conditioned,
    /// It is data.
    Observed,
    /// Its score may belong to the prior or to the likelihood.
    Unknown,
}

impl Role {
    /// Every role.
    pub const ALL: &[Self] = &[Self::Latent, Self::Substituted, Self::Conditioned, Self::Observed, Self::Unknown];

    /// Its name in the text form.
    pub fn name(self) -> &'static str {
        match self {
            Self::Latent => "latent",
            Self::Substituted => "substituted",
            Self::Conditioned => "conditioned",
            Self::Observed => "observed",
            Self::Unknown => "unknown",
        }
    }

    /// Whether its score is part of the likelihood.
    pub fn is_observed(self) -> bool {
        matches!(self, Self::Conditioned | Self::Observed)
    }
}

/// The three kinds of site.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// The body gives a variable its value. The other region checks a value that came from elsewhere.
    Variable(Variable),
    /// The body scores a variate all at once. The other region gives the same score as a sum of observations.
    Statement,
    /// The body scores one independent part of a variate. The other region draws that part.
    Observation(Observation),
}

/// What handlers know of a variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// The buffers that hold its numbers, each of a fixed length.
    pub values: Values,
    /// The function's buffers that hold an unconstrained point. Only the bodies of variables touch them.
    pub points: Values,
    /// Its part of each point.
    pub coordinates: Range<u32>,
    /// The set that it lies in.
    pub support: Support,
}

/// What is known of the set that a variable lies in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Support {
    /// Each number lies between these bounds. If both are finite, there is no other constraint.
    Within(f64, f64),
    /// It has finite volume, and depends on no other variable.
    Compact,
}

impl Support {
    /// Nothing at all.
    pub const ANY: Self = Self::Within(f64::NEG_INFINITY, f64::INFINITY);
}

/// What handlers know of an observation.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    /// A bool. Unless it holds, the body does not run, and the score is 0.
    pub counts: Value,
    /// The buffer of reals that a draw fills.
    pub drawn: Value,
    /// A buffer of ints as long as `drawn`: the place of each number in the variable of the same name, if it is known.
    pub positions: Option<Value>,
    /// Whether the density has an upper bound, for any one value of what a draw reads.
    pub is_bounded: bool,
    /// Whether the variable's constraint has fewer dimensions than a draw, so that no draw satisfies it.
    pub is_thin: bool,
}

impl Site {
    /// Its variable, if it is one.
    pub fn variable(&self) -> Option<&Variable> {
        if let Form::Variable(variable) = &self.form { Some(variable) } else { None }
    }

    /// Its observation, if it is one.
    pub fn observation(&self) -> Option<&Observation> {
        if let Form::Observation(observation) = &self.form { Some(observation) } else { None }
    }
}

impl Module {
    /// Its sites, each before those in its regions.
    pub fn sites(&self) -> Vec<&Site> {
        self.functions.values().flat_map(|function| function.body.sites()).collect()
    }
}

impl Region {
    pub(crate) fn sites(&self) -> Vec<&Site> {
        let mut sites = Vec::new();
        self.walk(&mut |inst| {
            if let Inst::Site(site) = inst {
                sites.push(&**site);
            }
        });
        sites
    }
}

impl Builder {
    /// Appends `head` with the regions that these build, and gives its results.
    pub fn site(&self, head: Site, body: impl FnOnce() -> Values, otherwise: impl FnOnce() -> Values) -> Values {
        self.open(Scope::Site);
        let body = self.close(&body());
        self.open(Scope::Site);
        let otherwise = self.close(&otherwise());
        let results: Values = body.yields.iter().map(|&value| self.fresh(self.ty(value))).collect();
        self.push(Inst::Site(Box::new(Site { results: results.clone(), body, otherwise, ..head })));
        results
    }
}
