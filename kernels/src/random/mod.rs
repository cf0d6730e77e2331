//! Random numbers.

/// A seeded stream of random numbers, the same on every platform.
#[derive(Clone, Debug)]
pub struct Rng(rand::rngs::ChaCha8Rng);

impl Rng {
    /// Stream number `stream` of `seed`; different streams are independent.
    pub fn new(seed: u64, stream: u64) -> Self {
        let mut rng = <rand::rngs::ChaCha8Rng as rand::SeedableRng>::seed_from_u64(seed);
        rng.set_stream(stream);
        Self(rng)
    }
}

/// A primitive distribution to draw from. Callers check its arguments.
#[derive(Debug)]
pub struct Generator {
    /// Its name in the IR's text form.
    pub name: &'static str,
    /// How many arguments it takes: at most three.
    pub arity: usize,
    /// Draws once, ignoring the arguments past `arity`. Counts come back as whole reals.
    pub draw: fn(&mut Rng, [f64; 3]) -> f64,
}

impl PartialEq for Generator {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// Every generator.
pub static GENERATORS: &[&Generator] = &[];
