//! `--init`

use std::path::{Path, PathBuf};
use std::slice;

use stanlift::sampler::Init;
use stanlift::{Data, Model, Settings};

use crate::{Error, fit, input};

/// Sets where the chains start, from each `--init`.
pub fn choose(sources: &[PathBuf], model: &Model, settings: &mut Settings) -> Result<(), Error> {
    for source in sources {
        match source.to_str().and_then(|text| text.parse().ok()) {
            Some(radius) => settings.init_radius = radius,
            None => {
                let inits = read(source, model, settings)?;
                settings.inits.extend(inits);
            }
        }
    }
    match settings.inits.len() {
        given if given <= 1 || given == settings.chains => Ok(()),
        given => Err(Error::InitCount { given, chains: settings.chains }),
    }
}

fn read(source: &PathBuf, model: &Model, settings: &Settings) -> Result<Vec<Init>, Error> {
    let unusable = |cause| Error::Init { path: source.clone(), cause: Box::new(cause) };
    if source == Path::new("pathfinder") && !source.exists() {
        Ok(model.inits_by_pathfinder(settings)?)
    } else if source.is_dir() || source.extension().is_some_and(|extension| extension == "csv") {
        model.inits_from(&fit::read(slice::from_ref(source))?, settings.chains).map_err(unusable)
    } else {
        let values = input::read(source, Data::from_json)?.map_err(stanlift::Error::from);
        Ok(vec![values.and_then(|values| model.init(&values)).map_err(unusable)?])
    }
}
