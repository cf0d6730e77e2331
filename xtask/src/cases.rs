//! Finds the models in a folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Result;

/// A program and its data.
pub struct Case {
    pub name: String,
    pub program: PathBuf,
    pub data: PathBuf,
}

/// The subfolders that hold `model.stan` and `data.json`, and each `NAME.stan` beside a `NAME.json`, by name.
pub fn find(folder: &Path) -> Result<Vec<Case>> {
    let entries = fs::read_dir(folder).map_err(|cause| format!("could not read {}: {cause}", folder.display()))?;
    let mut cases: Vec<_> = entries.filter_map(|entry| Case::at(&entry.ok()?.path())).collect();
    if cases.is_empty() {
        return Err(format!(
            "{} holds neither */model.stan with data.json, nor NAME.stan with NAME.json",
            folder.display()
        )
        .into());
    }
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(cases)
}

impl Case {
    fn at(path: &Path) -> Option<Self> {
        let (name, program, data) = if path.extension().is_some_and(|extension| extension == "stan") {
            (path.file_stem()?, path.to_owned(), path.with_extension("json"))
        } else {
            (path.file_name()?, path.join("model.stan"), path.join("data.json"))
        };
        (program.is_file() && data.is_file()).then(|| Self { name: name.display().to_string(), program, data })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_layouts_are_found() {
        let folder = tempfile::tempdir().unwrap();
        assert!(find(folder.path()).is_err());
        fs::create_dir(folder.path().join("b.1")).unwrap();
        for file in ["b.1/model.stan", "b.1/data.json", "a.stan", "a.json", "included.stan", "notes.json"] {
            fs::write(folder.path().join(file), "").unwrap();
        }
        let names: Vec<_> = find(folder.path()).unwrap().into_iter().map(|case| case.name).collect();
        assert_eq!(names, ["a", "b.1"]);
    }
}
