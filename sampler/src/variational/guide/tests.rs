//! Each layer's derivatives and density, against finite differences.

use approx::assert_relative_eq;

use super::layer::Particle;
use super::start::Start;
use super::*;
use crate::approximate::Triangle;
use crate::variational::Noise;
use crate::vector::{dot, moved};

const DIM: usize = 5;
const RANK: usize = 2;

fn random(seed: u64, length: usize) -> Vec<f64> {
    let mut values = vec![0.0; length];
    Noise::new(seed).fill_normal(&mut values);
    values
}

/// The derivative of `f` along each coordinate.
fn slopes(at: &[f64], mut f: impl FnMut(&[f64]) -> f64) -> Vec<f64> {
    const WIDTH: f64 = 1e-5;
    let axis = |index| (0..at.len()).map(|other| f64::from(other == index)).collect::<Vec<_>>();
    let slope = |axis: Vec<f64>| (f(&moved(at, WIDTH, &axis)) - f(&moved(at, -WIDTH, &axis))) / (2.0 * WIDTH);
    (0..at.len()).map(axis).map(slope).collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert_relative_eq!(found, expected, epsilon = 1e-6, max_relative = 1e-6);
}

/// A layer with random parameters, and a frame that earlier ones have been moved into.
struct Case(Box<dyn Layer>, Vec<f64>);

impl Case {
    fn new(mut layer: impl Layer + 'static) -> Self {
        let mut parameters = vec![0.0; layer.blocks().iter().map(Block::size).sum()];
        layer.initialise(&mut parameters, &Start::around(random(1, DIM)), &mut Noise::new(2));
        parameters = moved(&parameters, 0.5, &random(3, parameters.len()));
        layer.recentre(&mut parameters);
        Self(Box::new(layer), moved(&parameters, 0.5, &random(4, parameters.len())))
    }

    /// Those that are one to one.
    fn bijections() -> [Self; 4] {
        let (dense, flow) = (Dense::new(DIM).unwrap(), |number| Self::new(Flow::new(DIM, 7, number)));
        [Self::new(Diagonal::new(DIM)), Self::new(dense), flow(0), flow(1)]
    }

    fn all() -> impl Iterator<Item = Self> {
        let others = [Self::new(PointMass::new(DIM)), Self::new(LowRank::new(DIM, RANK).unwrap())];
        Self::bijections().into_iter().chain(others)
    }

    /// What becomes of a standard normal particle at `x`.
    fn image(&mut self, parameters: &[f64], x: &[f64], seed: u64) -> Particle {
        let score = x.iter().map(|x| -x).collect();
        let mut particle = Particle { position: x.to_vec(), log_density: -0.5 * dot(x, x), score };
        self.0.forward(parameters, &mut particle, &mut Noise::new(seed));
        particle
    }

    /// The rows of the Jacobian of the position.
    fn jacobian(&mut self, x: &[f64]) -> Vec<Vec<f64>> {
        let parameters = self.1.clone();
        (0..DIM).map(|row| slopes(x, |x| self.image(&parameters, x, 0).position[row])).collect()
    }
}

/// The Cholesky factor of the matrix of the rows' inner products.
fn gram_factor(rows: &[Vec<f64>]) -> Triangle {
    Triangle::of(rows.len(), |i, j| dot(&rows[i], &rows[j])).cholesky().unwrap()
}

#[test]
fn adjoints_reach_the_parameters() {
    let (x, weights) = (random(5, DIM), random(6, DIM));
    for mut case in Case::all() {
        let parameters = case.1.clone();
        let expected = slopes(&parameters, |parameters| dot(&case.image(parameters, &x, 0).position, &weights));
        let mut gradient = vec![f64::NAN; parameters.len()];
        case.image(&parameters, &x, 0);
        case.0.backward(&parameters, &mut weights.clone(), &mut gradient);
        assert_close(&gradient, &expected);
    }
}

#[test]
fn adjoints_reach_the_earlier_layer() {
    let (x, weights) = (random(5, DIM), random(6, DIM));
    for mut case in Case::bijections() {
        let (parameters, mut adjoint) = (case.1.clone(), weights.clone());
        let expected = slopes(&x, |x| dot(&case.image(&parameters, x, 0).position, &weights));
        case.image(&parameters, &x, 0);
        case.0.backward(&parameters, &mut adjoint, &mut parameters.clone());
        assert_close(&adjoint, &expected);
    }
}

#[test]
fn densities_change_by_the_determinant() {
    let x = random(5, DIM);
    for mut case in Case::bijections() {
        let expected = -0.5 * dot(&x, &x) - gram_factor(&case.jacobian(&x)).log_determinant();
        assert_close(&[case.image(&case.1.clone(), &x, 0).log_density], &[expected]);
    }
}

#[test]
fn scores_are_the_gradients_of_the_densities() {
    let x = random(5, DIM);
    for mut case in Case::bijections().into_iter().chain([Case::new(LowRank::new(DIM, RANK).unwrap())]) {
        let parameters = case.1.clone();
        let score = case.image(&parameters, &x, 0).score;
        let expected = slopes(&x, |x| case.image(&parameters, x, 0).log_density);
        assert_close(&slopes(&x, |x| dot(&case.image(&parameters, x, 0).position, &score)), &expected);
    }
}

#[test]
fn a_low_rank_density_is_the_normal_one_of_its_draws() {
    let mut case = Case::new(LowRank::new(DIM, RANK).unwrap());
    case.0.recentre(&mut case.1);
    let (frame, x) = (case.0.frame().to_vec(), random(5, DIM));
    let [location, scales, directions] = layer::split(&frame, DIM);
    let row = |i: usize| {
        let entries = (0..DIM).map(|j| f64::from(i == j)).chain(directions.chunks(DIM).map(|direction| direction[i]));
        entries.map(|entry| scales[i] * entry).collect()
    };
    let rows: Vec<Vec<f64>> = (0..DIM).map(row).collect();
    let (particle, noise) = (case.image(&case.1.clone(), &x, 9), [x, random(9, RANK)].concat());
    let mut deviation = moved(&particle.position, -1.0, location);
    assert_close(&deviation, &rows.iter().map(|row| dot(row, &noise)).collect::<Vec<_>>());
    let factor = gram_factor(&rows);
    factor.solve(&mut deviation);
    assert_close(&[particle.log_density], &[-0.5 * dot(&deviation, &deviation) - factor.log_determinant()]);
}

#[test]
fn recentring_leaves_the_guide_as_it_is() {
    let x = random(5, DIM);
    for mut case in Case::all() {
        let before = case.image(&case.1.clone(), &x, 0);
        case.0.recentre(&mut case.1);
        let after = case.image(&case.1.clone(), &x, 0);
        assert_close(&after.position, &before.position);
        assert_close(&[after.log_density], &[before.log_density]);
    }
}
