//! From Stan source and data to posterior draws: `cargo run --release --example quickstart`.

use stanlift::{Backend, Data, Model, Settings};

fn main() -> Result<(), stanlift::Error> {
    let data = Data::from_json(include_str!("eight_schools.json"))?;
    let model = Model::new(include_str!("eight_schools.stan"), &data, Backend::default())?;
    let draws = model.sample(&Settings::default())?;
    println!("{}", draws.summary());
    Ok(())
}
