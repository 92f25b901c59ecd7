//! Files that a program carries inside it, which users name as `builtin:NAME`.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};

const PREFIX: &str = "builtin:";

/// Names and contents.
pub type Shelf = Vec<(String, &'static [u8])>;

/// The two kinds are apart, so that a checkpoint may have the name of its config.
pub struct Builtin {
    /// What [`crate::read_text`] finds.
    pub configs: Shelf,
    /// What [`crate::read_bytes`] finds.
    pub checkpoints: Shelf,
}

static BUILTIN: OnceLock<Builtin> = OnceLock::new();

impl Builtin {
    /// Only the first call counts. The program makes it, so that a new checkpoint rebuilds nothing else.
    pub fn register(self) {
        BUILTIN.get_or_init(|| self);
    }
}

fn name_in(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix(PREFIX)
}

/// `None` for an ordinary path.
pub(crate) fn find(path: &Path, shelf: fn(&Builtin) -> &Shelf) -> Option<Result<&'static [u8]>> {
    let (wanted, shelf) = (name_in(path)?, shelf(BUILTIN.get()?));
    let found = shelf.iter().find(|(name, _)| name == wanted).map(|(_, bytes)| *bytes);
    Some(found.with_context(|| {
        let names: Vec<_> = shelf.iter().map(|(name, _)| format!("{PREFIX}{name}")).collect();
        format!("{}: expected a file, or one of {}", path.display(), names.join(", "))
    }))
}

/// Where `named` points when it is written in `file`.
pub fn beside(file: &Path, named: &Path) -> PathBuf {
    if name_in(named).is_some() || named.is_absolute() {
        return named.to_owned();
    }
    let Some(name) = name_in(file) else { return file.parent().unwrap_or(file).join(named) };
    let mut inside = PathBuf::new();
    for part in &Path::new(name).with_file_name(named.with_extension("")) {
        if part == ".." {
            inside.pop();
        } else {
            inside.push(part);
        }
    }
    format!("{PREFIX}{}", inside.display()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_in_a_file_is_relative_to_that_file_even_a_built_in_one() {
        for (file, named, expected) in [
            ("a/s.toml", "b.toml", "a/b.toml"),
            ("s.toml", "b.toml", "b.toml"),
            ("a/s.toml", "builtin:paper", "builtin:paper"),
            ("builtin:sweeps/heads", "../paper.toml", "builtin:paper"),
            ("builtin:heads", "paper.toml", "builtin:paper"),
        ] {
            assert_eq!(beside(Path::new(file), Path::new(named)), Path::new(expected));
        }
    }
}
