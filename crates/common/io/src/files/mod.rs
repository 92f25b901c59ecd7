//! Reading users' files and writing ours safely. Every error names the file and the cause.

mod builtin;
mod json;
pub mod jsonl;
mod lock;
mod outputs;
mod tables;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use crate::files::builtin::{Builtin, Shelf, beside};
pub use crate::files::json::{count_json_values, parse_json, read_json};
pub use crate::files::lock::{claim, lock_folder};
pub use crate::files::outputs::{Force, LEDGER_FILE, Outputs};
pub use crate::files::tables::leaves;

/// The largest file that is read whole.
pub const MAX_FILE_BYTES: u64 = 512 << 20;
/// The largest config, sweep or list.
pub const MAX_SETTINGS_BYTES: u64 = 1 << 20;
/// The largest saved state of a run, in effect none: whatever a run can save, it must be able to resume.
pub const MAX_STATE_BYTES: u64 = 1 << 40;
const MAX_TYPO_BYTES: usize = 256;

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    builtin::read_or(path, |builtin| &builtin.checkpoints, || read_bytes_up_to(path, MAX_FILE_BYTES))
}

/// `limit` is a whole number of MiB, in bytes.
pub fn read_bytes_up_to(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || -> Result<Vec<u8>> {
        let file = File::open(path)?;
        let too_large = || format!("larger than the limit of {} MiB", limit >> 20);
        let metadata = file.metadata()?;
        ensure!(!metadata.is_dir(), "expected a file, but this is a folder");
        let length = metadata.len();
        ensure!(length <= limit, too_large());
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length as usize).context("too large for the memory that is left")?;
        // A pipe has no length, so the limit also applies while reading.
        file.take(limit + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= limit, too_large());
        Ok(bytes)
    };
    read().in_file(path)
}

/// Reads UTF-8, or whatever a byte order mark announces.
pub fn read_text(path: &Path) -> Result<String> {
    read_text_up_to(path, MAX_FILE_BYTES)
}

pub fn read_settings(path: &Path) -> Result<String> {
    read_text_up_to(path, MAX_SETTINGS_BYTES)
}

pub fn read_text_up_to(path: &Path, limit: u64) -> Result<String> {
    let bytes = builtin::read_or(path, |builtin| &builtin.configs, || read_bytes_up_to(path, limit))?;
    let text = match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, mark)) => {
            ensure_memory_for(2 * bytes.len()).in_file(path)?;
            encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]).map(Into::into)
        }
        None => String::from_utf8(bytes).ok(),
    };
    text.with_context(|| format!("{}: not UTF-8 text", path.display()))
}

/// Asks for memory and hands it back. Running out in the middle of a parse would end the process with no message.
pub fn ensure_memory_for(bytes: usize) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    let is_there = bytes < 16 << 20 || probe.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(probe);
    ensure!(is_there, "reading it could take {} MiB, which is more memory than is left", bytes >> 20);
    Ok(())
}

/// Replaces `path` in one step: a reader, or a crash, sees the old content or the new, never a part.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        let mut name = std::ffi::OsString::from(".");
        name.push(path.file_name().context("not a file name")?);
        // The name is fixed, so that the next write takes over what a killed one has left. `File::create` allows that,
        // and follows the umask where tempfile's own files are private.
        let mut partial = tempfile::Builder::new()
            .prefix(&name)
            .rand_bytes(0)
            .suffix(".partial")
            .make_in(path.parent().unwrap_or(path), |partial| File::create(partial))?;
        partial.as_file_mut().write_all(bytes)?;
        partial.as_file().sync_all()?;
        partial.persist(path).map_err(|failed| failed.error)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create the folder {}", path.display()))
}

/// What lies directly in a folder, in name order.
pub fn list_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.in_file(folder)?;
    paths.sort();
    Ok(paths)
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The given files, and the files with one of `extensions` below the given folders, in name order and each once.
pub fn find_files(paths: &[PathBuf], extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in paths {
        if !fs::metadata(path).in_file(path)?.is_dir() {
            found.push(path.clone());
            continue;
        }
        let count_before = found.len();
        let visible = |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_hidden(entry.path());
        for entry in
            walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible)
        {
            let entry = entry.in_file(path)?;
            if entry.file_type().is_file() && extensions.iter().any(|wanted| has_extension(entry.path(), wanted)) {
                found.push(entry.into_path());
            }
        }
        if found.len() == count_before {
            bail!("{}: the folder holds no .{} files", path.display(), extensions.join(" or ."));
        }
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    Ok(found)
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Text from a file or an agent, without what a terminal would obey.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The candidate that `typo` most resembles, if any is close.
pub fn closest<'a>(typo: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing takes memory for every pair of letters.
    let typo = Some(typo).filter(|typo| typo.len() <= MAX_TYPO_BYTES)?.to_lowercase();
    let candidates = candidates.into_iter().filter(|candidate| candidate.len() <= 2 * MAX_TYPO_BYTES);
    candidates
        .map(|candidate| (strsim::normalized_damerau_levenshtein(&typo, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// Puts a file's path in front of an error.
pub trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|error| error.into().context(path.display().to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_read_whatever_its_byte_order_mark() {
        let folder = std::env::temp_dir().join(format!("furnmove-files-{}", std::process::id()));
        create_folder(&folder).unwrap();
        let path = folder.join("a.txt");
        for bytes in [&b"hi"[..], b"\xef\xbb\xbfhi", b"\xff\xfeh\0i\0"] {
            write_atomic(&path, bytes).unwrap();
            assert_eq!(read_text(&path).unwrap(), "hi");
        }
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        fs::remove_dir_all(folder).unwrap();
    }

    #[test]
    fn an_atomic_write_leaves_only_an_ordinary_file() {
        let folder = tempfile::tempdir().unwrap();
        let [file, leftover, taken] = ["a", ".a.partial", "taken"].map(|name| folder.path().join(name));
        fs::write(&file, "old").unwrap();
        let ordinary = file.metadata().unwrap().permissions();
        for is_after_kill in [false, true] {
            if is_after_kill {
                fs::write(&leftover, "from a killed process").unwrap();
            }
            write_atomic(&file, b"new").unwrap();
            assert_eq!(fs::read(&file).unwrap(), b"new");
            assert_eq!(file.metadata().unwrap().permissions(), ordinary);
        }
        create_folder(&taken).unwrap();
        assert!(write_atomic(&taken, b"new").is_err());
        assert_eq!(list_folder(folder.path()).unwrap(), [file, taken]);
    }

    #[test]
    fn only_close_names_are_suggested() {
        assert_eq!(closest("wrolds", ["steps", "worlds"]), Some("worlds"));
        assert_eq!(closest("banana", ["steps", "worlds"]), None);
    }
}
