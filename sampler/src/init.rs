//! Chooses where a chain starts.
//!
//! A random point may lie far from the posterior, or in the basin of a mode that holds no mass, which a chain never
//! leaves. An optimiser's answer is no better: it slides down the neck of a funnel, where density is high and mass is
//! not, and it would put every chain in one place, where R-hat can see nothing.
//!
//! So a chain climbs from several random points, estimates the posterior mass around the points on the way, and
//! starts at the *earliest* whose mass is not negligible beside the best. Chains stay as dispersed as they can afford
//! to be, and each mode that matters keeps the chains that fell into its basin.

use std::fmt;
use std::sync::Arc;

use rand::{Rng, RngExt};

use crate::vector::moved;
use crate::{ChainError, Evaluator, Failure, Fatal, Lbfgs, Point, Unusable};

/// The most random points to try.
const ATTEMPTS: usize = 100;
/// How many usable random points to climb from. In mixtures and oscillating ODEs half of all climbs can end at a poor
/// mode, and one chain left there spoils the fit.
const CLIMBS: usize = 14;
/// A climb takes these numbers of steps between the points that it considers.
const LEGS: [usize; 11] = [1, 1, 1, 2, 3, 4, 6, 9, 14, 20, 30];
/// A climb ends once a leg of several steps gains less log density than this.
const STALLED: f64 = 0.1;
/// It also ends once a single step gains less than this.
const CONVERGED: f64 = 1e-6;
/// A point is negligible if its log mass is below the best by this much, plus half the dimension, which is how far a
/// typical draw lies below a mode.
const NEGLIGIBLE: f64 = 15.0;

/// Initial values for some or all of a model's parameters.
#[derive(Clone)]
pub struct Init(Arc<Overwrite>);

type Overwrite = dyn Fn(&mut [f64]) -> Result<(), String> + Send + Sync;

impl Init {
    /// Exactly this unconstrained point.
    pub fn at(position: Vec<f64>) -> Self {
        Self::overwriting(move |random| {
            if position.len() != random.len() {
                return Err(format!("the point has {} numbers, but the model needs {}", position.len(), random.len()));
            }
            random.copy_from_slice(&position);
            Ok(())
        })
    }

    /// Whatever `overwrite` makes of a random unconstrained point. If it gives an error, which says why it cannot use
    /// that point, or if the result is unusable, it is offered another.
    pub fn overwriting(overwrite: impl Fn(&mut [f64]) -> Result<(), String> + Send + Sync + 'static) -> Self {
        Self(Arc::new(overwrite))
    }

    /// Puts the values into an unconstrained point, or says why they do not fit.
    pub fn apply(&self, position: &mut [f64]) -> Result<(), String> {
        self.0(position)
    }
}

impl PartialEq for Init {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Init {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Init").finish_non_exhaustive()
    }
}

/// Finds a start for one chain, from points that are uniform within `radius` of zero along each coordinate.
///
/// With `given` values or no radius, the user has chosen, and the first usable point is taken as it is. So it
/// is without `searching`, for a caller that will climb by itself.
pub(crate) fn find(
    evaluator: &mut impl Evaluator,
    dim: usize,
    radius: f64,
    given: Option<&Init>,
    searching: bool,
    rng: &mut impl Rng,
) -> Result<Point, ChainError> {
    let mut shortlist =
        Shortlist { margin: NEGLIGIBLE + dim as f64 / 2.0, best: f64::NEG_INFINITY, records: Vec::new() };
    let is_chosen = given.is_some() || radius == 0.0;
    let mut unusable = Ok(Vec::new());
    let mut climbs = 0;
    for _ in 0..ATTEMPTS {
        let mut position: Vec<f64> = (0..dim).map(|_| 2.0 * radius * rng.random::<f64>() - radius).collect();
        if let Some(Err(message)) = given.map(|given| given.apply(&mut position)) {
            unusable = Err(message);
            continue;
        }
        match Point::at(evaluator, position.clone())? {
            None => unusable = Ok(position),
            Some(start) if is_chosen || !searching => return Ok(start),
            Some(start) => {
                climb(evaluator, start, &mut shortlist, rng)?;
                climbs += 1;
                if climbs == CLIMBS {
                    break;
                }
            }
        }
    }
    if let Some(point) = shortlist.choice() {
        return Ok(point.clone());
    }
    let reason = diagnose(evaluator, &unusable.map_err(ChainError::InitialValues)?)?;
    let reason = reason.unwrap_or(Unusable::Density(f64::NAN));
    Err(if is_chosen {
        ChainError::BadInitialPoint(reason)
    } else {
        ChainError::NoInitialPoint { attempts: ATTEMPTS, reason }
    })
}

/// Says what, if anything, keeps a chain from starting at `position`.
pub(crate) fn diagnose(evaluator: &mut impl Evaluator, position: &[f64]) -> Result<Option<Unusable>, Fatal> {
    let mut gradient = vec![0.0; position.len()];
    match evaluator.log_density(position, &mut gradient) {
        Ok(log_density) if !log_density.is_finite() => Ok(Some(Unusable::Density(log_density))),
        Ok(_) => Ok(gradient.iter().position(|slope| !slope.is_finite()).map(Unusable::Gradient)),
        Err(Failure::Rejected) => Ok(Some(Unusable::Rejected(evaluator.explain(position)))),
        Err(Failure::Fatal(fatal)) => Err(fatal),
    }
}

/// The points that may yet turn out to be the start.
struct Shortlist {
    margin: f64,
    /// The greatest log mass so far.
    best: f64,
    /// Points that are not negligible beside it, earliest first, with their log masses.
    records: Vec<(f64, Point)>,
}

impl Shortlist {
    /// The earliest point, but for those that stand far higher than another: they lie in the neck of a funnel.
    fn choice(&self) -> Option<&Point> {
        let ceiling = self.lowest() + self.margin;
        self.records.iter().map(|(_, point)| point).find(|point| point.log_density <= ceiling)
    }

    fn lowest(&self) -> f64 {
        self.records.iter().map(|(_, point)| point.log_density).fold(f64::INFINITY, f64::min)
    }

    /// Whether `point` is worth weighing. To displace the present choice it has to be clearly higher, or else far
    /// lower and yet high enough to matter if its surroundings are wide.
    fn has_chance(&self, point: &Point) -> bool {
        self.choice().is_none_or(|choice| {
            point.log_density > choice.log_density + NEGLIGIBLE / 2.0
                || (self.best..choice.log_density - self.margin).contains(&point.log_density)
        })
    }

    fn offer(&mut self, log_mass: f64, point: &Point) {
        if log_mass > self.best || point.log_density < self.lowest() {
            self.best = self.best.max(log_mass);
            self.records.push((log_mass, point.clone()));
            self.records.retain(|(other, _)| *other >= self.best - self.margin);
        }
    }
}

/// Climbs from `start`, and offers points on the way to the shortlist.
fn climb(
    evaluator: &mut impl Evaluator,
    start: Point,
    shortlist: &mut Shortlist,
    rng: &mut impl Rng,
) -> Result<(), Fatal> {
    let mut neighbourhood = Neighbourhood { widths: vec![Neighbourhood::FIRST_WIDTH; start.position.len()] };
    let mut ascent = Lbfgs::new(start);
    let mut legs = LEGS.into_iter();
    let mut stalled = false;
    loop {
        let point = ascent.point();
        if shortlist.has_chance(point) {
            shortlist.offer(neighbourhood.log_mass(evaluator, &point.position, rng)?, point);
        }
        let Some(steps) = legs.next().filter(|_| !stalled) else {
            return Ok(());
        };
        let before = point.log_density;
        for _ in 0..steps {
            let height = ascent.point().log_density;
            stalled = stalled || !ascent.step(evaluator)? || ascent.point().log_density - height < CONVERGED;
        }
        stalled |= steps > 2 && ascent.point().log_density - before < STALLED;
    }
}

/// A box that is fitted to the curvature of the density as it is carried along a climb.
struct Neighbourhood {
    widths: Vec<f64>,
}

impl Neighbourhood {
    const FIRST_WIDTH: f64 = 0.1;
    /// Rounds of fitting at each point.
    const ROUNDS: usize = 3;
    /// Pairs of opposite corners that are probed in a round.
    const PAIRS: usize = 2;
    /// The least and the most that a round may multiply a width by.
    const RESIZE: (f64, f64) = (0.03, 3.0);

    /// Estimates the log mass around `centre`, up to a constant, as mean log density plus log volume.
    ///
    /// That is a variational lower bound, so a box that fits badly can only understate the mass.
    fn log_mass(&mut self, evaluator: &mut impl Evaluator, centre: &[f64], rng: &mut impl Rng) -> Result<f64, Fatal> {
        let mut best = f64::NEG_INFINITY;
        for _ in 0..Self::ROUNDS {
            match self.refit(evaluator, centre, rng)? {
                Some(log_mass) => best = best.max(log_mass),
                None => self.widths.iter_mut().for_each(|width| *width /= Self::RESIZE.1),
            }
        }
        Ok(best)
    }

    /// Returns the bound for the present box, and resizes the box so that the curvature over each width is about one.
    /// Gives `None` if a corner is unusable.
    fn refit(
        &mut self,
        evaluator: &mut impl Evaluator,
        centre: &[f64],
        rng: &mut impl Rng,
    ) -> Result<Option<f64>, Fatal> {
        let share = 1.0 / Self::PAIRS as f64;
        let mut log_mass: f64 = self.widths.iter().map(|width| width.ln()).sum();
        let mut squared_bends = vec![0.0; centre.len()];
        for _ in 0..Self::PAIRS {
            let corner: Vec<f64> = self.widths.iter().map(|&width| if rng.random() { width } else { -width }).collect();
            let mut probe = |side| Point::at(evaluator, moved(centre, side, &corner));
            let (Some(near), Some(far)) = (probe(1.0)?, probe(-1.0)?) else {
                return Ok(None);
            };
            log_mass += share * f64::midpoint(near.log_density, far.log_density);
            for (i, squared_bend) in squared_bends.iter_mut().enumerate() {
                *squared_bend += share * ((near.gradient[i] - far.gradient[i]) * corner[i] / 2.0).powi(2);
            }
        }
        for (width, squared_bend) in self.widths.iter_mut().zip(squared_bends) {
            *width *= squared_bend.sqrt().sqrt().recip().clamp(Self::RESIZE.0, Self::RESIZE.1);
        }
        Ok(Some(log_mass))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_in_a_neck_yields_to_a_later_one_of_like_mass() {
        let at = |log_density| Point { position: Vec::new(), log_density, gradient: Vec::new() };
        let mut shortlist = Shortlist { margin: 20.0, best: f64::NEG_INFINITY, records: Vec::new() };
        shortlist.offer(-100.0, &at(0.0));
        assert!(shortlist.has_chance(&at(-80.0)) && !shortlist.has_chance(&at(-10.0)));
        shortlist.offer(-130.0, &at(-90.0));
        assert_eq!(shortlist.choice().unwrap().log_density, 0.0);
        shortlist.offer(-110.0, &at(-80.0));
        assert_eq!(shortlist.choice().unwrap().log_density, -80.0);
    }
}
