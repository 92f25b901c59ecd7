//! Two files with a zero byte between them: iTHOR's metadata and its layout, or an asset database and a house.
#![no_main]

use std::fs;

use furnmove_scene::Scene;
use furnmove_scene::import::import;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(end) = bytes.iter().position(|&byte| byte == 0) else { return };
    let (first, second) = (&bytes[..end], &bytes[end + 1..]);
    let is_layout = second.starts_with(b"\x93");
    let names = if is_layout { ["a_physics.json", "a-layout.npy"] } else { ["asset-database.json", "house.json"] };

    let folder = std::env::temp_dir().join(format!("furnmove-fuzz-{}", std::process::id()));
    fs::create_dir_all(&folder).expect("a temporary folder");
    for (name, content) in names.into_iter().zip([first, second]) {
        fs::write(folder.join(name), content).expect("a temporary file");
    }
    let imported = import(&[folder.join(names[1])], None);
    fs::remove_dir_all(&folder).expect("the folder can be removed");
    for (_, scene) in imported.map_or(Vec::new(), |imported| imported.scenes) {
        Scene::from_json(&scene.to_json()).expect("an imported scene can be read");
    }
});
