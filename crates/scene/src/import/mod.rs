//! Real rooms: iTHOR layouts with their object metadata, and ProcTHOR houses.

mod ithor;
mod outline;
mod procthor;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use furnmove_files::{InFile, find_files, has_extension, parse_json, read_text};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Scene;
use crate::format::{check_name, check_solids};
use crate::furniture::Piece;
use crate::occupancy::TV_HEIGHTS;

const LAYOUT_SUFFIX: &str = "-layout.npy";
const OBJECTS_SUFFIX: &str = "_physics.json";
const ASSET_DATABASE: &str = "asset-database.json";
/// Far above a furnished house's few hundred.
const MAX_OBJECTS: usize = 5000;

/// Imports every room in the given files and folders, each with the file that it came from.
/// Houses need `assets`, unless an `asset-database.json` is among the files or lies beside them.
pub fn import(paths: &[PathBuf], assets: Option<&Path>) -> Result<Vec<(PathBuf, Scene)>> {
    let mut layouts = Vec::new();
    let mut houses = Vec::new();
    let mut database = assets.map(Path::to_path_buf);
    for file in find_files(paths, &["npy", "json"])? {
        match classify(&file)? {
            Source::Layout(layout) if !layouts.contains(&layout) => layouts.push(layout),
            Source::Layout(_) => {}
            Source::House => houses.push(file),
            Source::Assets => database = database.or(Some(file)),
        }
    }

    let mut scenes = Vec::new();
    for layout in layouts {
        let name = room_name(&layout);
        let objects = sibling(&layout, &name, &[OBJECTS_SUFFIX, ".json"], "object metadata")?;
        scenes.push((layout.clone(), ithor::import(&name, &layout, &objects)?));
    }
    if let Some(first) = houses.first() {
        let database = database.or_else(|| Some(first.with_file_name(ASSET_DATABASE)).filter(|beside| beside.exists()));
        let database =
            database.context("a ProcTHOR house needs the sizes of its assets: pass --assets FILE").in_file(first)?;
        let assets = procthor::Assets::load(&database)?;
        for house in &houses {
            let name = house.file_stem().unwrap_or_default().to_string_lossy();
            scenes.push((house.clone(), procthor::import(&name, house, &assets)?));
        }
    }

    if let (Some(path), true) = (paths.first(), scenes.is_empty()) {
        bail!("{}: holds no iTHOR layout and no ProcTHOR house", path.display());
    }
    let mut sources = HashMap::new();
    for (path, scene) in &scenes {
        check_name(&scene.name).and_then(|()| check_solids(&scene.solids)).in_file(path)?;
        if let Some(earlier) = sources.insert(&scene.name, path) {
            bail!("{} and {} would both be the scene {:?}: rename one", earlier.display(), path.display(), scene.name);
        }
    }
    Ok(scenes)
}

enum Source {
    /// Either file of an iTHOR room stands for the room.
    Layout(PathBuf),
    House,
    Assets,
}

fn classify(file: &Path) -> Result<Source> {
    if has_extension(file, "npy") {
        return Ok(Source::Layout(file.to_path_buf()));
    }
    let fields: Map<String, Value> = parse_json(&read_text(file)?).in_file(file)?;
    let first = fields.values().next();
    if fields.contains_key("rooms") || fields.contains_key("walls") {
        Ok(Source::House)
    } else if fields.values().any(|assets| assets[0].get("assetId").is_some()) {
        Ok(Source::Assets)
    } else if first.is_none_or(|object| object.get("objectType").is_some()) {
        Ok(Source::Layout(sibling(file, &room_name(file), &[LAYOUT_SUFFIX, ".npy"], "layout")?))
    } else {
        bail!("{}: neither iTHOR object metadata, a ProcTHOR house nor an asset database", file.display())
    }
}

/// `FloorPlan201` for either of that room's files.
fn room_name(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    stem.trim_end_matches("-layout").trim_end_matches("_physics").to_owned()
}

fn sibling(file: &Path, name: &str, suffixes: &[&str], what: &str) -> Result<PathBuf> {
    let found = suffixes.iter().map(|suffix| file.with_file_name(format!("{name}{suffix}"))).find(|path| path.exists());
    found
        .with_context(|| format!("the room's {what} is missing: expected {name}{} beside it", suffixes[0]))
        .in_file(file)
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
struct Vector {
    x: f64,
    y: f64,
    z: f64,
}

impl Vector {
    fn on_floor(self) -> [f64; 2] {
        [self.x, self.z]
    }
}

/// The task brings its own TV and removes the room's.
fn is_television(kind: &str) -> bool {
    kind == "Television"
}

fn hangs_on_wall(kind: &str) -> bool {
    matches!(kind, "Window" | "Painting" | "Mirror" | "Curtains" | "Blinds" | "LightSwitch" | "Poster")
}

/// Drops what would cost rendering time and change neither a picture nor the TV's freedom:
/// trinkets, and the contents of closed furniture.
fn drop_unseen(pieces: Vec<Piece>) -> Result<Vec<Piece>> {
    ensure!(pieces.len() <= MAX_OBJECTS, "{} objects are more than the limit of {MAX_OBJECTS}", pieces.len());
    let volume = |piece: &Piece| piece.bounds.size().iter().product::<f64>();
    let is_trinket =
        |piece: &Piece| piece.bounds.size().iter().all(|&side| side < 0.2) && !piece.bounds.reaches_into(TV_HEIGHTS);
    let encloses = |outer: &Piece, inner: &Piece| {
        let is_fitting = matches!(inner.kind.as_str(), "Drawer" | "Shelf" | "Cabinet");
        (outer.is_closed() || is_fitting)
            && volume(outer) > volume(inner)
            && outer.bounds.footprint().grown(0.05).contains(inner.bounds.footprint())
            && outer.bounds.bottom() - 0.05 <= inner.bounds.bottom()
            && inner.bounds.top() <= outer.bounds.top()
    };
    Ok(pieces
        .iter()
        .filter(|piece| !is_trinket(piece) && !pieces.iter().any(|outer| encloses(outer, piece)))
        .cloned()
        .collect())
}
