//! The checked-in definitions and examples agree with the Rust types.

use std::{fs, path::Path};

use serde::Deserialize;
use zabra_operator::crd::{self, ZookeeperEnsemble};

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

#[test]
fn the_definitions_are_current() {
    for path in ["crds/zookeeperensembles.yaml", "charts/zabra-operator/files/zookeeperensembles.yaml"] {
        let current = fs::read_to_string(root().join(path)).unwrap() == crd::manifest().unwrap();
        assert!(current, "stale; run: cargo run -p zabra-operator -- crd > {path}");
    }
}

#[test]
fn the_examples_use_only_known_fields() {
    let mut ensembles = 0;
    for entry in fs::read_dir(root().join("deploy/examples")).unwrap() {
        let path = entry.unwrap().path();
        for document in serde_yaml::Deserializer::from_str(&fs::read_to_string(&path).unwrap()) {
            let object = serde_json::Value::deserialize(document).unwrap();
            if object["kind"] == "ZookeeperEnsemble" {
                let known = |field: serde_ignored::Path| {
                    assert!(!field.to_string().starts_with("spec"), "{}: {field}", path.display());
                };
                let _: ZookeeperEnsemble = serde_ignored::deserialize(object, known).unwrap();
                ensembles += 1;
            }
        }
    }
    assert!(ensembles > 0);
}
