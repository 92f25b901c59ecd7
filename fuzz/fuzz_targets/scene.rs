//! A scene file: what is read can be saved, and comes back the same.
#![no_main]

use furnmove_scene::Scene;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(scene) = Scene::from_json(&String::from_utf8_lossy(bytes)) {
        assert_eq!(Scene::from_json(&scene.to_json()).expect("a saved scene can be read"), scene);
    }
});
