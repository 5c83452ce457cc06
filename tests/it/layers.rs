//! Imports point one way.

use std::fs;
use std::path::Path;

use regex::Regex;

use crate::harness::project_path;

/// A module may use those in the rows below its own.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["daemon", "simulate"],
    &["source", "sink", "admin"],
    &["flow_control", "memory", "status", "store", "tls"],
    &["control", "engine"],
    &["config"],
    &["query", "limiter", "wire"],
    &["event"],
    &["fixed_limits", "testing", "warning_limiter"],
];

fn layer(module: &str) -> usize {
    LAYERS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("add {module} to LAYERS"))
}

fn check(module: &str, path: &Path, import: &Regex) {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().for_each(|entry| check(module, &entry.unwrap().path(), import));
    }
    for (_, [used]) in import.captures_iter(&fs::read_to_string(path).unwrap()).map(|found| found.extract()) {
        assert!(used == module || layer(used) > layer(module), "{} uses {used}", path.display());
    }
}

#[test]
fn modules_use_only_those_below_them() {
    let import = Regex::new(r"\bcrate::\{?\s*(\w+)").unwrap();
    for entry in fs::read_dir(project_path("src")).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            check(entry.file_name().to_str().unwrap(), &entry.path(), &import);
        }
    }
}
