//! The configs and checkpoints that come along with an installed program.

use furnmove_files::{Builtin, Shelf, has_extension};
use include_dir::{Dir, include_dir};

static CONFIGS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../configs");
static CHECKPOINTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../checkpoints");

pub fn register() {
    Builtin { configs: shelf(&CONFIGS, "toml"), checkpoints: shelf(&CHECKPOINTS, "safetensors") }.register();
}

fn shelf(folder: &'static Dir, extension: &str) -> Shelf {
    let files = folder.files().filter(|file| has_extension(file.path(), extension));
    let named = files.map(|file| (file.path().with_extension("").display().to_string(), file.contents()));
    named.chain(folder.dirs().flat_map(|inner| shelf(inner, extension))).collect()
}
