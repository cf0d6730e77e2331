//! Random numbers: the primitive distributions from which Stan's others are composed.
//!
//! A draw with arguments outside its distribution's domain is NaN.

mod continuous;
mod discrete;
#[cfg(test)]
mod tests;

/// A seeded stream of random numbers, the same on every platform.
#[derive(Debug)]
pub struct Rng(rand::rngs::ChaCha8Rng);

impl Rng {
    /// Stream number `stream` of `seed`; different streams are independent.
    pub fn new(seed: u64, stream: u64) -> Self {
        let mut rng = <rand::rngs::ChaCha8Rng as rand::SeedableRng>::seed_from_u64(seed);
        rng.set_stream(stream);
        Self(rng)
    }

    fn sample<T>(&mut self, distribution: impl rand_distr::Distribution<T>) -> T {
        distribution.sample(&mut self.0)
    }
}

impl Clone for Rng {
    fn clone(&self) -> Self {
        Self(rand::rngs::ChaCha8Rng::deserialize_state(&self.0.serialize_state()))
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

macro_rules! generators {
    ($($(#[$doc:meta])* $generator:ident = $family:ident::$name:ident($($argument:ident),*);)*) => {
        $(
            $(#[$doc])*
            pub static $generator: Generator = Generator {
                name: stringify!($name),
                arity: <[&str]>::len(&[$(stringify!($argument)),*]),
                draw: |rng, [$($argument,)* ..]| $family::$name(rng, $($argument),*),
            };
        )*

        /// Every generator.
        pub static GENERATORS: &[&Generator] = &[$(&$generator),*];
    };
}

generators! {
    /// Uniform on the open interval (0, 1).
    UNIFORM = continuous::uniform();
    /// Standard normal.
    NORMAL = continuous::normal();
    /// Exponential with rate 1.
    EXPONENTIAL = continuous::exponential();
    /// Gamma with the given shape and rate 1.
    GAMMA = continuous::gamma(shape);
    /// The logarithm of a [`GAMMA`] draw, finite even where a tiny shape makes that underflow.
    LOG_GAMMA = continuous::log_gamma(shape);
    /// Beta with the two given shapes.
    BETA = continuous::beta(a, b);
    /// Von Mises on [−π, π], with mean zero and the given concentration.
    VON_MISES = continuous::von_mises(kappa);
    /// Poisson with the given mean.
    POISSON = discrete::poisson(mean);
    /// Binomial, given the number of trials and then the chance of success.
    BINOMIAL = discrete::binomial(trials, chance);
    /// Successes drawn without replacement, given the numbers of draws, of successes and of failures.
    HYPERGEOMETRIC = discrete::hypergeometric(draws, successes, failures);
}
