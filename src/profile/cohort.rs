//! Folders of profiles, one TOML file each.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Problem, Profile, Taxonomy};
use crate::base::assets::{self, Assets};
use crate::base::error::{Error, Result};
use crate::base::input::{self, TomlFile};

const BUILT_IN: &str = "profiles/cohort";

/// The profiles in `dir`, or the built-in ones, in the order of their file names. The first broken file is the error.
pub(crate) fn load_cohort(dir: Option<&Path>, taxonomy: &Taxonomy) -> Result<Vec<Profile>> {
    read_cohort(dir, taxonomy)?.into_iter().collect()
}

/// Each file's profile, or all that is wrong with it.
pub(crate) fn read_cohort(dir: Option<&Path>, taxonomy: &Taxonomy) -> Result<Vec<Result<Profile>>> {
    // By lower-case id, the first file that has it.
    let mut owners = BTreeMap::new();
    let mut profiles = Vec::new();
    for (name, file) in cohort_files(dir)? {
        profiles.push(file.and_then(|file| read_profile(&file, &name, taxonomy, &mut owners)));
    }
    Ok(profiles)
}

/// Each file, with the name that messages give it.
fn cohort_files(dir: Option<&Path>) -> Result<Vec<(String, Result<TomlFile>)>> {
    if let Some(dir) = dir {
        return Ok(cohort_paths(dir)?.iter().map(|path| (path.display().to_string(), TomlFile::read(path))).collect());
    }
    let assets = Assets::default();
    let paths = assets::names(BUILT_IN).into_iter().map(|name| format!("{BUILT_IN}/{name}.toml"));
    Ok(paths.map(|path| (assets.label(&path), assets.toml(&path))).collect())
}

fn read_profile(
    file: &TomlFile,
    name: &str,
    taxonomy: &Taxonomy,
    owners: &mut BTreeMap<String, String>,
) -> Result<Profile> {
    let profile: Profile = file.parse()?;
    let mut problems = taxonomy.check_profile(&profile);
    let owner = owners.entry(profile.id.to_lowercase()).or_insert_with(|| name.to_owned());
    if owner != name {
        problems.push(Problem::new("id", format!("{owner} has this id too; give each profile its own")));
    }
    if problems.is_empty() {
        return Ok(profile);
    }
    let errors: Vec<String> =
        problems.iter().map(|problem| file.error(&problem.path, &problem.message).to_string()).collect();
    Err(Error::Invalid(errors.join("\n")))
}

pub(crate) fn cohort_paths(dir: &Path) -> Result<Vec<PathBuf>> {
    if dir.is_file() {
        return Ok(vec![dir.to_owned()]);
    }
    let unreadable = |cause: std::io::Error| match cause.kind() {
        std::io::ErrorKind::NotFound => Error::in_file(dir, "no such folder; check the path"),
        _ => input::unreadable(dir, &cause),
    };
    let mut paths = Vec::new();
    for entry in fs::read_dir(dir).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.starts_with('.') {
            continue;
        }
        if name.ends_with(".toml.txt") {
            return Err(Error::in_file(&entry.path(), "a profile's name must end in .toml; rename it, or move it out"));
        }
        if name.ends_with(".toml") {
            paths.push(entry.path());
        }
    }
    if paths.is_empty() {
        return Err(Error::in_file(dir, "holds no .toml files; name the folder that the profiles are in"));
    }
    paths.sort();
    Ok(paths)
}

impl Profile {
    fn path_in(&self, dir: &Path) -> PathBuf {
        dir.join(format!("{}.toml", self.id))
    }

    /// Whether `dir` has this profile already. Another profile under its name is an error.
    pub fn is_saved(&self, dir: &Path) -> Result<bool> {
        let path = self.path_in(dir);
        if !path.exists() {
            return Ok(false);
        }
        match TomlFile::read(&path)?.parse::<Self>() {
            Ok(saved) if saved == *self => Ok(true),
            _ => Err(Error::in_file(&path, "exists with different content; move it away, or choose another folder")),
        }
    }

    /// Writes `dir/ID.toml` whole or not at all, and never over another file.
    pub fn save(&self, dir: &Path) -> Result<()> {
        if self.is_saved(dir)? {
            return Ok(());
        }
        let path = self.path_in(dir);
        let text = self.to_toml()?;
        let write = || {
            fs::create_dir_all(dir)?;
            let mut file = tempfile::Builder::new().make_in(dir, |path| fs::File::create_new(path))?;
            file.write_all(text.as_bytes())?;
            file.persist_noclobber(&path).map(drop).map_err(|failed| failed.error)
        };
        write().map_err(|cause| Error::writing(&path, cause))
    }
}
